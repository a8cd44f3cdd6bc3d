import ipaddr from 'ipaddr.js'
import { isThisMachine } from '../../lib/addresses.ts'
import { Problem } from '../../lib/problems.ts'
import type { PlatformOptions } from '../platform.ts'
import type { StackOptions } from './template.ts'

export interface AwsOptions extends PlatformOptions {
  region?: string
  profile?: string
  hostedZone?: string
  subnet?: string[]
  securityGroup?: string[]
  /** False detaches the function from its subnets. */
  vpc?: boolean
  alarmAction?: string[] | false
  /** PEM, or `public`. */
  apiServerCa?: string
  skipPermissionCheck?: boolean
}

type Flags = Omit<AwsOptions, 'dist' | 'progress'>

const invalid = (detail: string) => new Problem('invalid_request', detail)

function domainOf({ domain, hostedZone }: Flags, earlier: StackOptions['domain']): StackOptions['domain'] {
  const name = domain ?? earlier?.name
  const zoneId = hostedZone ?? (name === earlier?.name ? earlier?.zoneId : undefined)
  if (name && zoneId) return { name, zoneId }
  if (name || zoneId)
    throw invalid("--domain and --hosted-zone go together. Give the id of the domain's Route 53 zone.")
}

function vpcOf({ vpc, subnet, securityGroup }: Flags, earlier: StackOptions['vpc']): StackOptions['vpc'] {
  if (vpc === false) return undefined
  const [subnets, securityGroups] = [subnet ?? earlier?.subnets, securityGroup ?? earlier?.securityGroups]
  if (subnets && securityGroups) return { subnets, securityGroups }
  if (subnets || securityGroups) throw invalid('--subnet and --security-group go together. Give the missing one.')
}

/** The flags, laid over the options that the stack has. A stack keeps its function URL, because user-data may hold it. */
export function stackOptionsOf(given: Flags, earlier?: StackOptions): StackOptions {
  const domain = domainOf(given, earlier?.domain)
  return {
    domain,
    vpc: vpcOf(given, earlier?.vpc),
    alarmActions: (given.alarmAction ?? earlier?.alarmActions) || [],
    withoutUrl: earlier ? earlier.withoutUrl : domain && true,
  }
}

/** CloudFormation has no AWS::Lambda::Url in these. test/real/cfn-lint.test.ts checks the list. */
export const REGIONS_WITHOUT_URLS = [
  ...['ap-east-2', 'ap-south-2', 'ap-southeast-4', 'ap-southeast-5', 'ap-southeast-6', 'ap-southeast-7', 'ca-west-1'],
  ...[
    'cn-northwest-1',
    'eu-central-2',
    'il-central-1',
    'me-central-1',
    'mx-central-1',
    'us-gov-east-1',
    'us-gov-west-1',
  ],
]

export function requireAddress(region: string | undefined, { withoutUrl }: StackOptions): void {
  if (!withoutUrl && REGIONS_WITHOUT_URLS.includes(region ?? ''))
    throw invalid(`Lambda has no function URLs in ${region}. Give --domain and --hosted-zone, or another --region.`)
}

/** Refuses an address that the function could never reach. One that the admin named is taken at its word, if it is not private. */
export function requireReachable(server: string, { vpc }: StackOptions, wasNamed: boolean): void {
  const host = new URL(server).hostname.replace(/^\[|\]$/g, '')
  if (isThisMachine(host) && !wasNamed)
    throw invalid(`Only this machine can reach ${server}. Give the address for the function with --api-server.`)
  if (
    !vpc &&
    ipaddr.isValid(host) &&
    ['private', 'uniqueLocal', 'carrierGradeNat'].includes(ipaddr.process(host).range())
  )
    throw invalid(
      `${server} is a private address. Attach the function to that network with --subnet and --security-group, or give a public one with --api-server.`,
    )
}
