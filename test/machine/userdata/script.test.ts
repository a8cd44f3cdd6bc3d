import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { createCa } from '../../../src/runtimes/node/service-ca.ts'
import { boot, succeeded, waitFor } from '../../lab/index.ts'
import { FAKETIME, installDebs } from '../host/debs.ts'
import { shareMachine } from '../host/shared-machine.ts'
import { runStubOn, TOKEN, unavailable } from '../host/site.ts'

const CSRS = '/apis/certificates.k8s.io/v1/certificatesigningrequests'

let site, machine

// A hardened cluster that advertises an address that is not there, and a resolver file that the machine lacks.
const plane = {
  nodeEndpoint: '192.0.2.99:6443',
  certSANs: ['192.0.2.1'],
  apiServerFlags: ['--anonymous-auth=false'],
  kubeletConfig: { resolvConf: '/run/systemd/resolve/resolv.conf' },
}
shareMachine(plane, (shared) => ({ site, machine } = shared))

const runStub = (grant, prefix = '') => runStubOn(machine, grant, prefix)

describe('a join', () => {
  // Every program that the stub and the script start is a recorder of its arguments first.
  const recordArguments = (shell: string, hidden: string) => `
    mkdir /root/bin && cd /root/bin
    printf '%s\\n' '#!/bin/dash' 'echo "\${0##*/} $*" >>/root/arguments' \\
      '[ "\${0##*/} $1" != "kubeadm join" ] || { /bin/cp $3 /root/join.yaml; /bin/grep -rlE "[.]eyJ|[a-z0-9]{6}[.][a-z0-9]{16}" /var/lib/kubejoin | /bin/xargs /bin/stat -c "%a %n" >/root/modes; }' \\
      'for p in /usr/bin /usr/sbin; do [ ! -x $p/\${0##*/} ] || exec $p/\${0##*/} "$@"; done' >/root/record
    chmod +x /root/record
    ls /usr/bin /usr/sbin | grep -vxE '|.*:|sh|${hidden}' | sed 's/.*/..\\/record\\n&/' | xargs -n2 ln -sf
    printf '#!/bin/dash\\nexec /bin/${shell} -x "$@"\\n' >sh && chmod +x sh`

  test.each(['dash', 'bash', 'busybox sh'].flatMap((shell) => ['curl', 'wget'].map((client) => [shell, client])))(
    'under %s -x with %s registers the Node as the grant says, and shows no secret',
    async (shell, client) => {
      const grant = await site.grant({
        labels: { 'example.com/a': 'no', 'example.com/b': '1.30', c: '0123', 'node-role.kubernetes.io/worker': '' },
        taints: [{ key: 'example.com/new', value: 'true', effect: 'NoSchedule' }],
      })
      await machine.run(recordArguments(shell, client === 'curl' ? 'wget' : 'curl'))

      const { status, stdout } = await runStub(grant, 'PATH=/root/bin')

      expect(status, stdout).toBe(0)
      const node = await site.node(grant.name)
      expect(node.metadata.labels).toMatchObject(grant.spec.labels)
      expect(node.spec.taints).toContainEqual(grant.spec.taints[0])
      const config = parse(await machine.read('/root/join.yaml'))
      expect(config.discovery).toEqual({ file: expect.anything(), tlsBootstrapToken: expect.stringMatching(TOKEN) })
      expect(config.nodeRegistration.taints).toEqual(grant.spec.taints)
      expect(config.nodeRegistration.kubeletExtraArgs).toEqual(
        expect.arrayContaining([
          { name: 'node-ip', value: machine.address },
          { name: 'resolv-conf', value: '/etc/resolv.conf' },
        ]),
      )
      expect(await machine.read('/etc/kubernetes/kubelet.conf')).toContain('server: https://192.0.2.1:6443')

      const started = await machine.read('/root/arguments')
      expect(started).toMatch(new RegExp(`^${client} .*/v1/joins$`, 'm'))
      expect(started).toMatch(/^kubeadm join --config \S+$/m)
      for (const secret of [grant.pass, config.discovery.tlsBootstrapToken.slice(7)]) {
        expect(stdout + started).not.toContain(secret)
        const places = '/var/lib/kubejoin /var/lib/kubelet /etc/kubernetes /etc/systemd /tmp'
        expect((await machine.exec(`grep -rlFf - ${places}`, { input: secret })).stdout).toBe('')
      }
      expect(await machine.read('/root/modes')).toMatch(/^(600 .*\n){4,}$/)
    },
  )

  test('asks for a token only after the slow steps, and for another when the first expires', async () => {
    const grant = await site.grant({ nodeName: 'slow-machine', preJoin: ['until [ -e /root/go ]; do sleep 0.2; done'] })
    const running = runStub(grant)
    const requesters = async () => {
      const { items } = await succeeded(site.plane.api('GET', CSRS))
      const ours = items.filter(({ spec }) =>
        atob(atob(spec.request).replace(/-----.*|\s/g, '')).includes('slow-machine'),
      )
      return ours.map(({ spec }) => spec.username)
    }

    await expect.poll(async () => (await site.joins(grant))[0]?.status.step).toBe('pre-join')
    expect(await site.tokens(grant)).toEqual([])
    site.skipMinutes(20)
    site.intercept((path) => path.endsWith('/progress') && unavailable)
    await machine.run('touch /root/go')
    await expect.poll(requesters).toHaveLength(1)
    site.skipMinutes(16)
    site.intercept()

    const { status, stdout } = await running
    expect(status, stdout).toBe(0)
    expect(new Set(await requesters()).size).toBe(2)
    expect((await machine.exec('pgrep -x kubeadm')).stdout).toBe('')
  })

  test('keeps the text of files and commands as text, and survives children that drain their input', async () => {
    const text = `it's "$(touch /root/ran)" \`touch /root/ran\` \${HOME} \\n %s é\n}\nUNIT\n\n'\\''\n\n`
    const path = `/root/a b/$(touch ran):'x'*.txt`
    const grant = await site.grant({
      description: text,
      files: [{ path, content: text, mode: '0640' }],
      packages: ['absent'],
      preJoin: [`cat\ncat >/root/printed <<'END'\n${text}END`],
      postJoin: ['echo "$KUBEJOIN_NODE_NAME $KUBEJOIN_NODE_IP" >/root/after; env >/root/environment'],
      kubeletArgs: { 'eviction-hard': 'memory.available<0%', 'max-pods': '77' },
    })
    await machine.write({ '/usr/local/bin/apt-get': '#!/bin/sh\ncat >>/root/drained\n' })

    const { status, stdout } = await machine.exec(`exec 2>&1; ${grant.curl.trim().replace(/sh$/, 'bash')}`)

    expect(status, stdout).toBe(0)
    expect(await machine.read(path)).toBe(text)
    expect(await machine.read('/root/printed')).toBe(text)
    expect(await machine.run('stat -c %a /root/a?b/*; cat /root/drained; find / /root -maxdepth 1 -name ran')).toBe(
      '640\n',
    )
    expect(await machine.read('/root/after')).toBe(`${grant.name} ${machine.address}\n`)
    expect(await machine.read('/root/environment')).not.toMatch(/eyJ|KJ_|TOKEN/)
    expect((await site.node(grant.name)).status.capacity.pods).toBe('77')
  })

  test('waits out a clock that is a month behind, then one that is an hour ahead, and says so', async () => {
    const grant = await site.grant()
    await installDebs(machine, FAKETIME)
    await machine.write({ '/root/clock': '-30d\n' })
    const library = '$(ls /usr/lib/*/faketime/libfaketime.so.1)'
    const faked = `LD_PRELOAD=${library} FAKETIME_TIMESTAMP_FILE=/root/clock FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1`
    const running = machine.exec(`${faked} sh >/root/said 2>&1`, { input: grant.sh })
    const said = (pattern) => expect.poll(() => machine.read('/root/said').catch(() => '')).toMatch(pattern)

    await said(/will try again: cannot reach .*not yet valid.*this machine's clock says/)
    await machine.run('echo +1h >/root/next && mv /root/next /root/clock')
    await said(/clock is (59|60) minutes from the cluster's/)
    expect(await site.tokens(grant)).toEqual([])
    await machine.run('echo +0 >/root/next && mv /root/next /root/clock')

    expect((await running).status, await machine.read('/root/said')).toBe(0)
  })
})

describe('another run', () => {
  test("at once or on a joined machine changes nothing: its own stub exits 0 without the service, and another grant's says how to move it", async () => {
    const [grant, other] = [await site.grant(), await site.grant()]
    expect(await Promise.all([runStub(grant), runStub(grant)])).toMatchObject([{ status: 0 }, { status: 0 }])
    expect(await site.joins(grant)).toHaveLength(1)
    site.asked.length = 0

    expect(await runStub(grant)).toMatchObject({ status: 0, stdout: expect.stringContaining('already joined') })
    expect(site.asked).toEqual([])
    const move = `of grant ${grant.name}, and was left as it is. To move it, an admin runs: kubejoin node adopt ${grant.name} --grant ${other.name}`
    expect(await runStub(other)).toMatchObject({ status: 1, stdout: expect.stringContaining(move) })
    expect(await site.tokens(other)).toEqual([])

    await machine.run('kubeadm reset --force')
    expect(await runStub(other)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`${other.name} has joined`),
    })
  })

  test('finishes a join that failed halfway', async () => {
    const grant = await site.grant()
    await machine.write({
      '/usr/local/bin/kubeadm': `#!/bin/sh
        [ "$1" = join ] || exec /usr/bin/kubeadm "$@"
        mkdir -p /etc/kubernetes/pki && cp /var/lib/kubejoin/run/cluster-ca.pem /etc/kubernetes/pki/ca.crt
        cp /var/lib/kubejoin/run/discovery.conf /etc/kubernetes/bootstrap-kubelet.conf
        grep Token "$3"; echo 'error: the disk is full'; exit 1`,
    })
    const failed = await runStub(grant)
    expect(failed).toMatchObject({ status: 1, stdout: expect.stringContaining('the disk is full') })
    expect(failed.stdout).toContain('tlsBootstrapToken: "[redacted]"')
    expect(await site.joins(grant)).toMatchObject([{ status: { state: 'failed', failure: /the disk is full/ } }])

    await machine.run('rm /usr/local/bin/kubeadm')
    const { status, stdout } = await runStub(grant)

    expect(status, stdout).toBe(0)
    expect(await site.joins(grant)).toMatchObject([{ status: { state: 'joined' } }])
  })

  test('finishes a join that was interrupted after its certificate, and keeps that certificate', async () => {
    const grant = await site.grant({ onFailure: { command: 'touch /root/failed' } })
    const certificate = 'openssl x509 -in /var/lib/kubelet/pki/kubelet-client-current.pem'
    await machine.write({ '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--register-node=false\n' })
    const running = runStub(grant, 'echo $$ >/root/pid; exec')
    const first = await waitFor('a certificate', () => machine.run(certificate))
    await machine.run('kill $(cat /root/pid); rm /etc/default/kubelet')
    expect(await running).toMatchObject({ status: 1, stdout: expect.stringContaining('interrupted') })

    await machine.run('systemctl start kubejoin-resume')

    await expect.poll(() => machine.run('ls /var/lib/kubejoin')).toMatch(/^joined-\w+\nlock\nupdate-key\n$/)
    expect(await site.joins(grant)).toMatchObject([{ status: { state: 'joined' } }])
    expect(await machine.run(certificate)).toBe(first)
    expect(await machine.run('ls /root')).toBe('pid\n')
  })

  test("refuses a machine that has another cluster's CA, and leaves it as it is", async () => {
    const grant = await site.grant({
      files: [{ path: '/root/file', content: '' }],
      onFailure: { command: 'touch /root/x' },
    })
    const { cert } = await createCa()
    await machine.write({ '/etc/kubernetes/pki/ca.crt': cert })

    expect(await runStub(grant)).toMatchObject({ status: 1, stdout: expect.stringContaining('another cluster') })
    expect(await machine.read('/etc/kubernetes/pki/ca.crt')).toBe(cert)
    expect(await machine.run('ls /root')).toBe('')
    expect(await site.tokens(grant)).toEqual([])
  })
})

describe('at first boot', () => {
  test("cloud-config runs beside the user's runcmd, goes on after a power cut, and powers off if it fails", async () => {
    const grant = await site.grant({
      preJoin: ['cat /root/own >>/root/ran', 'mkdir /root/first && exec sleep 600; true'],
      postJoin: ['false'],
      onFailure: { powerOff: true },
    })
    const parts = [grant.cloudConfig, '#cloud-config\nruncmd:\n  - echo own >/root/own\n']
    const userData = `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n${parts.map((part) => `--B\nContent-Type: text/cloud-config\n\n${part}\n`).join('')}--B--\n`
    const fresh = await boot({ name: grant.name, userData })
    await waitFor('the second command', () => fresh.run('ls -d /root/first'))

    await fresh.reboot('cut')

    await waitFor('the machine to power off', () => !fresh.isOn(), { timeout: 300_000 })
    expect(await fresh.read('/root/ran')).toBe('own\n')
    expect((await site.node(grant.name)).metadata.name).toBe(grant.name)
    expect((await site.joins(grant)).map(({ status }) => status.failure).join()).toContain('postJoin command 1 exited')
    await fresh.stop()
  })
})
