// A machine as an earlier release left it. test/fixtures/record-machine.ts makes the recordings.
import { readFileSync } from 'node:fs'
import { withUuid } from './hardware.ts'

/** The machine of the recordings, and its grant. */
export const RECORDED = {
  secret: { metadata: { name: 'site' }, stringData: { keytab: 'Zq7-recorded-keytab' } },
  spec: {
    nodeName: undefined,
    files: [{ path: '/etc/site.keytab', contentFrom: { secretKeyRef: { name: 'site', key: 'keytab' } } }],
  },
  machine: {
    name: 'released',
    interfaces: [['192.0.2.40/24']],
    files: { ...withUuid('0f8fad5b-d9cb-469f-a165-70867728950e'), '/etc/machine-id': `${'a'.repeat(32)}\n` },
  },
}

const OUR_FILES = "find /etc /usr/local /var/lib/kubejoin -path '*kubejoin*' ! -type d"

/** Every file and link on a machine that has kubejoin's name in its path. */
export async function filesOf(machine) {
  const files = {}
  for (const line of (await machine.run(`${OUR_FILES} -printf '%p %m %l\\n' | sort`)).split('\n').filter(Boolean)) {
    const [path, mode, link] = line.split(' ')
    files[path] = link ? { link } : { mode, content: await machine.read(path) }
  }
  return files
}

const recording = () => JSON.parse(readFileSync(new URL('../../fixtures/machines/v2.json', import.meta.url), 'utf8'))

/** The stub of release 34d43dc, with this grant's variables. */
export function releasedStub({ sh }): string {
  const variables = /^KJ_PASS=.*?^KJ_NO_PROXY=[^\n]*/ms
  return recording().stub.replace(variables, () => variables.exec(sh)[0])
}

/** Puts that release's files in the place of today's. The mark of the join stays, as it is named after the pass. */
export async function backToRelease(machine) {
  const instance = (await machine.read('/var/lib/cloud/data/instance-id')).trim()
  await machine.run(`systemctl stop kubejoin-guard; ${OUR_FILES} ! -name 'joined-*' -delete`)
  for (const [path, { link, mode, content }] of Object.entries<any>(recording().files)) {
    if (path.includes('joined-')) continue
    const input = content?.replace(/^OWNER_INSTANCE='.*'$/m, `OWNER_INSTANCE='${instance}'`)
    await machine.run(link ? `ln -s ${link} ${path}` : `cat >${path}; chmod ${mode} ${path}`, { input })
  }
  await machine.run('systemctl daemon-reload; systemctl start kubejoin-guard')
}
