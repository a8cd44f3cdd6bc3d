// What tests of kubejoin-reset share.
import { expect } from 'vitest'
import { succeeded } from '../../lab/index.ts'

const PLACES =
  '/etc/kubernetes /etc/kubejoin /etc/k0s /etc/rancher /etc/systemd/system /var/lib/kubejoin /var/lib/etcd /var/lib/k0s /var/lib/rancher /var/lib/kubelet/pki /var/snap'
// Running programs write these, and etcd makes its next log file ahead of time.
const STATE = `find ${PLACES} ! -type d ! -name lock ! -name '*.tmp' ! -name '*.snap' 2>/dev/null | sort
  systemctl list-units --no-legend --state=running 'kubelet*' 'k0s*' 'k3s*' 'rke2*' 'snap.*'`

/** The reset gives this reason, and leaves every file in place and every service running. */
export async function expectRefusal(machine, reason: string, command = 'kubejoin-reset') {
  const before = await machine.run(STATE)
  const { status, stdout, stderr } = await machine.exec(command, { timeout: 300_000 })
  expect(await machine.run(STATE), stdout + stderr).toBe(before)
  expect(stderr).toContain(reason)
  expect(status).toBe(1)
}

const VALUES = {
  keytab: 'Zq7keytab-of-the-host',
  registry: 'Zq7 registry/p@ss',
  proxy: 'Zq7proxy.word',
  env: 'Zq7env-value',
}
export const REGISTRY_LOGIN = `robot:${VALUES.registry}`
export const PROXY_PASSWORD = VALUES.proxy
const NEEDLES = [...Object.values(VALUES), REGISTRY_LOGIN, `rack:${PROXY_PASSWORD}`]
  .flatMap((value) => [value, btoa(value).replace(/.=+$/, ''), encodeURIComponent(value)])
  .join('\n')

export const storeSecrets = (plane) =>
  succeeded(
    plane.api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', {
      metadata: { name: 'host' },
      stringData: VALUES,
    }),
  )

const from = (key) => ({ secretKeyRef: { name: 'host', key } })

/** The fields of a grant that uses a Secret in every way that it can. */
export const withSecrets = (proxyUrl: string, ...registries: string[]) => ({
  files: [{ path: '/etc/krb5.keytab', contentFrom: from('keytab') }],
  env: [{ name: 'TOKEN', valueFrom: from('env') }],
  registries: registries.map((host) => ({ host, username: 'robot', passwordFrom: from('registry') })),
  proxy: { url: proxyUrl.replace(/:[^:/]*@/, '@'), passwordFrom: from('proxy') },
})

const SEARCH = `needles=$(cat)
  find / -mindepth 1 -maxdepth 1 ! -name proc ! -name sys ! -name dev ! -type l -exec grep -rlsF -e "$needles" {} + | sort
  ! { systemctl show '*'; journalctl -q; } 2>&1 | grep -qF -e "$needles" || echo systemd`

/** The files on the whole disk, and "systemd", from which this user can read a value: plain, in base64 or as in a URL. */
export async function holdersOfSecrets(machine, user: 'root' | 'nobody' = 'root'): Promise<string[]> {
  await machine.write({ '/opt/search': `#!/bin/sh\n${SEARCH}` })
  const found = await machine.run(`setpriv --reuid ${user} --clear-groups --regid nogroup /opt/search`, {
    input: NEEDLES,
    timeout: 300_000,
  })
  return found.split('\n').filter(Boolean)
}
