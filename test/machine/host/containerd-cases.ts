import { readFile } from 'node:fs/promises'
import { basename } from 'node:path'
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import toml from '../../../src/machine/runtime/toml.sh'
import { valuesByLibrary, valuesIn } from '../../toml.ts'
import { shareMachine } from './shared-machine.ts'

const CONFIG = '/etc/containerd/config.toml'
const IMPORTS = 'imports = ["/etc/containerd/conf.d/*.toml"]\n'
const CRI = 'plugins."io.containerd.grpc.v1.cri"'
const RUNTIME = "plugins.'io.containerd.cri.v1.runtime'"
const OURS = 'https://quay.example.com'

/** Tests what the script makes of containerd's settings. `versions` gives the paths of each release's programs. */
export function testContainerdSettings(versions: Record<string, () => Promise<string[]>>) {
  let site, machine
  const plane = { kubeletConfig: { cgroupDriver: 'systemd' }, clusterConfig: { imageRepository: 'images.test/k8s' } }
  shareMachine(plane, (shared) => ({ site, machine } = shared))
  afterEach(() =>
    machine.run(`umount /usr/share/containerd; rm -rf /etc/containerd/* /etc/systemd/system/containerd.service.d /opt/cni/bin /opt/own
      ln -s /usr/lib/cni /opt/cni/bin`),
  )

  const attempt = async (spec = {}) => site.runUntilToken(machine, await site.grant(spec))

  /** Runs the script as far as its request for a token, and gives the settings in one shape for every layout. */
  async function prepare(files: object, spec: object = { registryMirrors: { 'quay.io': [OURS] } }) {
    await machine.write(files)
    const { request, stdout } = await attempt(spec)
    expect(request, stdout).toBeDefined()
    expect(await machine.run('ctr plugins list')).toMatch(/grpc.v1 +cri .* ok/)
    const toJson = `python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))'`
    const { plugins, oom_score } = JSON.parse(
      await machine.run(`{ containerd config migrate || containerd config dump; } | ${toJson}`),
    )
    const old = plugins['io.containerd.grpc.v1.cri']
    const { containerd, cni } = plugins['io.containerd.cri.v1.runtime'] ?? old
    const images = plugins['io.containerd.cri.v1.images'] ?? old
    const settings = {
      runtimes: containerd.runtimes,
      cni: cni.bin_dir ? [cni.bin_dir] : cni.bin_dirs,
      sandbox: images.pinned_images?.sandbox ?? images.sandbox_image,
      registry: images.registry,
      oom_score,
    }
    expect(settings.runtimes.runc).toMatchObject({
      runtime_type: 'io.containerd.runc.v2',
      options: { SystemdCgroup: true },
    })
    return settings
  }

  describe.each(Object.keys(versions))('containerd %s', (version) => {
    beforeAll(async () => {
      for (const path of await versions[version]())
        await machine.write({ [`/usr/bin/${basename(path)}`]: await readFile(path) })
      await machine.run('chmod 755 /usr/bin/containerd* /usr/bin/ctr')
    })

    test("with Docker's file, which disables CRI, gets all that the kubelet needs", async () => {
      expect(await prepare({ [CONFIG]: 'disabled_plugins = ["cri"]\noom_score = 5\n' })).toMatchObject({
        oom_score: 5,
        cni: expect.arrayContaining(['/opt/cni/bin']),
        sandbox: 'images.test/k8s/pause:3.10.1',
        registry: { config_path: '/etc/containerd/certs.d' },
      })
    })

    test('is put right in the imported files that override the main one, and a second run changes nothing', async () => {
      const files = {
        [CONFIG]: `version = 2\n${IMPORTS}[${CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true\n`,
        '/etc/containerd/conf.d/10-off.toml': 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n',
        '/etc/containerd/conf.d/20-gpu.toml': `version = 2 # saved on Windows
          [${CRI}]
          sandbox_image = 'own.test/pause:1'
          systemd_cgroup = true
          registry.mirrors."quay.io".endpoint = ["http://[2001:db8::7]:5000/#a"]
          [${CRI}.containerd.runtimes]
          runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = false } }
          nvidia.runtime_type = "io.containerd.runc.v2"
          kata.runtime_type = "io.containerd.kata.v2"`.replaceAll('\n', '\r\n'),
      }
      const { runtimes, registry, sandbox } = await prepare(files)

      expect(runtimes.nvidia.options.SystemdCgroup).toBe(true)
      expect(runtimes.kata.options?.SystemdCgroup).toBeUndefined()
      expect(sandbox).toBe('own.test/pause:1')
      expect(registry.mirrors['quay.io'].endpoint).toEqual([OURS, 'http://[2001:db8::7]:5000/#a'])
      expect(await machine.read('/etc/containerd/20-gpu.toml.before-kubejoin')).toBe(
        files['/etc/containerd/conf.d/20-gpu.toml'],
      )

      const state = 'systemctl show -p InvocationID containerd; find /etc/containerd -type f -printf "%p %T@\\n"'
      const before = await machine.run(state)
      await prepare({})
      expect(await machine.run(state)).toBe(before)
    })

    test('with a saved dump and an imported mirror keeps that mirror, and the plugins of both CNI directories', async () => {
      await machine.write({ [CONFIG]: `version = 2\n[${CRI}.cni]\nbin_dir = "/usr/lib/cni"\n` })
      await machine.run(`{ printf '${IMPORTS}'; { containerd config migrate 2>/dev/null >/root/dump || containerd config dump >/root/dump; }
        grep -v '^imports' /root/dump; } >/root/config && mv /root/config ${CONFIG}
        rm /opt/cni/bin && mkdir /opt/cni/bin && echo add-on >/opt/cni/bin/bridge`)
      const hosts = 'server = "https://quay.io"\n\n[host."https://own.example.com"]\n  capabilities = ["pull"]\n'

      const { registry, cni } = await prepare({
        '/etc/containerd/conf.d/mirror.toml': `version = 2\n[${CRI}.registry]\nconfig_path = "/opt/own"\n[${CRI}.cni]\nbin_dir = "/usr/lib/cni"\n`,
        '/opt/own/quay.io/hosts.toml': hosts,
      })

      expect(registry.config_path).toBe('/opt/own')
      expect(await machine.read('/opt/own/quay.io/hosts.toml')).toMatch(/^server = .*quay\.example.*own\.example/s)
      expect(cni[0]).toBe('/opt/cni/bin')
      expect(await machine.read('/opt/cni/bin/bridge')).toBe('add-on\n')
      expect(await machine.run(`find ${cni.join(' ')} -name host-local -executable`)).not.toBe('')
    })

    test('is read from a real dump as a TOML library reads it', async () => {
      await machine.write({ [CONFIG]: `version = 2\n[${CRI}.registry.mirrors."quay.io"]\nendpoint = ["${OURS}"]\n` })
      for (const verb of ['default', 'dump']) {
        const file = await machine.run(`containerd config ${verb} 2>/dev/null | tee /root/dump`)
        const values = valuesIn(await machine.run('sh', { input: `${toml}\ntoml_flatten </root/dump` }))
        expect(Object.keys(values).length).toBeGreaterThan(80)
        expect(values).toEqual(valuesByLibrary(file))
      }
    })

    test.runIf(version >= '2.1')("is edited in version 3's layout", async () => {
      const settings = (cni: string) => ({ [CONFIG]: `version = 3\n[${RUNTIME}.cni]\n  ${cni}\n` })
      expect((await prepare(settings("bin_dirs = ['/usr/lib/cni']"))).cni).toEqual(['/opt/cni/bin', '/usr/lib/cni'])
      // The dump shows the default list too, but this key wins.
      expect((await prepare(settings("bin_dir = '/usr/lib/cni'"))).cni).toEqual(['/opt/cni/bin'])
    })
  })

  test.each([{}, { skipPrepare: true }])(
    'containerd is found where a wrapper and its own settings put it, with %j',
    async (spec) => {
      onTestFinished(() => machine.run('systemctl daemon-reload; systemctl restart containerd'))
      await machine.write({
        '/opt/own/settings.toml': 'version = 2\n[grpc]\naddress = "/run/own.sock"\n',
        '/opt/own/start': '#!/bin/sh\nexec containerd -c /opt/own/settings.toml',
        '/etc/systemd/system/containerd.service.d/10-own.conf': '[Service]\nExecStart=\nExecStart=/opt/own/start\n',
      })
      await machine.run(
        'systemctl daemon-reload; systemctl restart containerd; rm -f /run/containerd/containerd.sock /etc/containerd/*',
      )

      const { request, stdout } = await attempt({ waitFor: '0', ...spec })

      expect(request, stdout).toBeDefined()
      expect((await machine.read('/opt/own/settings.toml')).includes('SystemdCgroup = true')).toBe(!spec.skipPrepare)
      expect(await machine.run('ls /etc/containerd')).not.toContain('config.toml')
    },
  )

  describe('containerd whose unit names a read-only file, as on Flatcar,', () => {
    const readOnly = (files: object) =>
      machine.write(files).then(() => machine.run('mount --bind -o ro /usr/share/containerd /usr/share/containerd'))

    test('is pointed at a copy', async () => {
      await readOnly({
        '/usr/share/containerd/config.toml': 'version = 2\noom_score = 7\n',
        '/etc/systemd/system/containerd.service.d/10-flatcar.conf': `[Service]
Environment=CONTAINERD_CONFIG=/usr/share/containerd/config.toml
ExecStart=
ExecStart=/usr/bin/containerd --log-level info --config \${CONTAINERD_CONFIG}\n`,
      })

      expect((await prepare({})).oom_score).toBe(7)
      expect(await machine.run('pgrep -ax containerd')).toContain(`--config ${CONFIG} --log-level info`)
    })

    test('or imports one that is wrong, stops the join and names that file', async () => {
      await readOnly({
        [CONFIG]: 'version = 2\nimports = ["/usr/share/containerd/config.toml"]\n',
        '/usr/share/containerd/config.toml': `version = 2\n[${CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = false\n`,
      })

      const { request, stdout } = await attempt()

      expect(request).toBeUndefined()
      expect(stdout).toContain('runc.options.SystemdCgroup in /usr/share/containerd/config.toml')
    })
  })
}
