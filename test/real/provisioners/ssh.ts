// What the recipes that reach a machine over SSH share: a user's home, and machines that let that user in.
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { attempt, CLI, type ControlPlane, findProgram, type Machine, run } from '../../lab/index.ts'
import { debsFor, installDebs } from '../../machine/host/debs.ts'

const SERVER = ['openssh-server', 'sudo']

export async function sshNeeds() {
  await debsFor(SERVER)
  return [
    await findProgram({ name: 'ssh', conda: 'openssh' }),
    await findProgram({ name: 'ssh-keygen', conda: 'openssh' }),
  ]
}

/** A home with an SSH key, in which this checkout is the installed package. */
export async function newUser(plane: ControlPlane, program: string) {
  const home = mkdtempSync(join(tmpdir(), 'user-'))
  const [ssh, keygen] = await sshNeeds()
  const [key, knownHosts] = [join(home, '.ssh/id_ed25519'), join(home, '.ssh/known_hosts')]
  for (const folder of ['.ssh', 'bin', 'lib/node_modules']) mkdirSync(join(home, folder), { recursive: true })
  symlinkSync(resolve('.'), join(home, 'lib/node_modules/kubejoin'))
  symlinkSync(CLI, join(home, 'bin/kubejoin'))
  for (const path of [ssh, program]) symlinkSync(path, join(home, 'bin', basename(path)))
  await run(keygen, ['-q', '-t', 'ed25519', '-N', '', '-f', key])
  const settings = {
    HOME: home,
    PATH: `${home}/bin:${dirname(process.execPath)}:${process.env.PATH}`,
    KUBECONFIG: plane.kubeconfig,
    LC_ALL: 'C.UTF-8',
    npm_config_prefix: home,
    npm_config_update_notifier: 'false',
  }

  return {
    home,
    key,
    knownHosts,
    /** Runs commands in the home, with no variable of the test's own. */
    paste(commands: string, variables: Record<string, string> = {}) {
      const env = Object.entries({ ...settings, ...variables }).map((pair) => pair.join('='))
      return attempt('env', ['-i', ...env, 'sh', '-ec', `exec 2>&1\n${commands}`], { cwd: home })
    },
    /** Gives the machine an SSH server, and a user "admin" who has this key and may use sudo. */
    async admitTo(machine: Machine) {
      await machine.waitForCloudInit()
      // cloud-init has written this file, so dpkg would ask which to keep.
      await machine.run('rm -f /etc/sudoers')
      await installDebs(machine, SERVER)
      await machine.write({ '/etc/sudoers.d/admin': 'admin ALL=(ALL) NOPASSWD: ALL\n' })
      await machine.run(
        `useradd --create-home --password '*' admin && mkdir /home/admin/.ssh && cat >/home/admin/.ssh/authorized_keys
         echo "127.0.1.1 $(hostname)" >>/etc/hosts && systemctl start ssh`,
        { input: readFileSync(`${key}.pub`) },
      )
      appendFileSync(knownHosts, `${machine.address} ${await machine.read('/etc/ssh/ssh_host_ed25519_key.pub')}`)
    },
  }
}
