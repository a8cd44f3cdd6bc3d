import { quote } from 'shlex'
import { stringify } from 'yaml'
import { certificatesOnly, sha256Hex } from '../../lib/certificates.ts'
import { assignments, base64, wholeOrNothing } from '../../lib/shell.ts'
import { caIdOf, formatOrigin, ORIGIN_HEADER, type Origin } from '../../model/addresses.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { noProxyOf } from '../../model/setup.ts'
import http from '../resident/http.sh'
import resume from '../resident/resume.sh'
import startUnit from '../resident/start-unit.sh'
import call from './call.sh'
import stubSteps from './stub.sh'

/** What user-data is made from. Of the spec, a stub reads only the proxy. */
export interface Stub {
  pass: string
  /** Where machines reach the service. */
  url: string
  /** The CA that signs the service's certificate, in PEM. Absent for public trust. */
  urlCA?: string
  /** What the machine's own user-data had, if this is made for a machine that has called. */
  origin?: Origin
  grantName: string
  spec: GrantSpec
}

export const bypassedBy = (spec: GrantSpec) => ['localhost', '127.0.0.1', '::1', ...noProxyOf(spec)]

/** The proxy for calls to the service. There is none if its password comes from the service. */
export const firstFetchProxy = (spec: GrantSpec) =>
  spec.proxy && !spec.proxy.passwordFrom
    ? { KJ_PROXY: spec.proxy.url, KJ_NO_PROXY: bypassedBy(spec).join(',') }
    : { KJ_PROXY: '', KJ_NO_PROXY: '' }

/** All that a stub knows. The script starts from the same. */
export const stubVariables = ({ pass, url, urlCA, origin, spec }: Stub) => ({
  KJ_PASS: pass,
  KJ_URL: url.replace(/\/+$/, ''),
  KJ_URL_CA: certificatesOnly(urlCA ?? '').trim(),
  KJ_FROM: formatOrigin(origin ?? { url, ca: caIdOf(urlCA) }),
  // Named after the pass, so that another cluster's stub is not fooled by this one's success.
  KJ_JOINED: `/var/lib/kubejoin/joined-${sha256Hex(pass).slice(0, 12)}`,
  ...firstFetchProxy(spec),
})

// Some platforms count user-data by the byte.
const compact = (text: string) => text.replace(/^ *(#.*)?\n|^ +/gm, '').replaceAll(' \\\n', ' ')

/** Saves, checks and runs the script. It holds none of `${`, `%{` and `{{`, so templates leave it alone. */
export const shStub = (stub: Stub) =>
  `${wholeOrNothing('kubejoin stub', [assignments(stubVariables(stub)), compact(http + call + resume + stubSteps)])}\n`

/** Commands for early in an instance's first boot. They see to it that the user script `zz-kubejoin` is run. */
export const EARLY_COMMANDS = compact(startUnit)

/**
 * The stub as one of cloud-init's user scripts, named to run after `runcmd`. It uses no `runcmd` itself, so the user's
 * own can neither replace it nor be replaced.
 */
export const cloudConfigStub = (stub: Stub) =>
  `#cloud-config\n${stringify(
    {
      merge_how: 'list(append)+dict(no_replace,recurse_list)+str()',
      bootcmd: [['cloud-init-per', 'instance', 'kubejoin', 'sh', '-c', EARLY_COMMANDS]],
      write_files: [
        { path: '/var/lib/cloud/instance/scripts/zz-kubejoin', permissions: '0700', content: shStub(stub) },
      ],
    },
    { version: '1.1', lineWidth: 0, blockQuote: 'literal', indentSeq: false },
  )}`

/** One line. It has no `-f`, because a refusal's body is a script that fails, and no ": ", so it is a plain YAML string. */
export function curlLine(stub: Stub): string {
  const { KJ_PASS, KJ_URL, KJ_URL_CA, KJ_FROM, KJ_PROXY, KJ_NO_PROXY } = stubVariables(stub)
  const words = [
    ...['curl', '-sS', '--max-time', '120'],
    ...(KJ_URL_CA ? ['--cacert', '/dev/stdin'] : []),
    ...(KJ_PROXY ? ['--proxy', KJ_PROXY, '--noproxy', KJ_NO_PROXY] : []),
    ...['-H', `${ORIGIN_HEADER}:${KJ_FROM}`],
    ...['-H', `Authorization:Bearer ${KJ_PASS}`, `${KJ_URL}/v1/join`],
  ]
  const ca = KJ_URL_CA && `echo ${base64(`${KJ_URL_CA}\n`)} | base64 -d | `
  // A colon before a space would start a YAML map.
  const quoted = words.map((word) => quote(word).replace(/:$/, "':'"))
  // A pipe's status is the shell's, and a shell that gets no script succeeds.
  return `${ca}(${quoted.join(' ')} || echo exit 1) | sh\n`
}
