import * as z from 'zod'
import { DISTRIBUTIONS } from '../../src/distributions/table.ts'
import { CAPABILITY_NAMES } from '../../src/manifests/capabilities.ts'
import { SSO_KEYS } from '../../src/model/sso.ts'

const HOST = String.raw`([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?|\[[0-9A-Fa-f:.]+\])`
const textOrEmpty = (pattern: string) => z.string().regex(new RegExp(`^(${pattern})?$`))
const port = z.int().min(1).max(65_535)
const anyObject = z.looseObject({})
const annotations = z.record(z.string(), z.string())
const group = (shape: z.ZodRawShape) => z.strictObject(shape).partial()

const Values = group({
  url: textOrEmpty(String.raw`https://${HOST}(:\d{1,5})?(/[-\w./~]*)?`),
  forgetUrls: z.array(z.string()),
  urlCA: z.string(),
  nodeEndpoint: textOrEmpty(String.raw`${HOST}:\d{1,5}|https://${HOST}(:\d{1,5})?/?`),
  distribution: z.enum(['', ...DISTRIBUTIONS.map(({ name }) => name)]),
  settings: group(Object.assign({}, ...DISTRIBUTIONS.map(({ settings }) => settings))),
  allow: z.array(z.enum(CAPABILITY_NAMES)),
  console: z.boolean(),
  ...Object.fromEntries(SSO_KEYS.map((key) => [key, z.string()])),
  adminIssuer: textOrEmpty(String.raw`https://${HOST}(:\d{1,5})?(/[^\s?#]*)?`),
  allowUnconfined: z.boolean(),
  reservedNames: z.array(z.string().regex(/^[-a-z0-9.*?]{1,63}$/)).max(64),
  serve: z.boolean(),
  image: group({
    repository: z.string(),
    tag: z.string(),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(z.string()),
  }),
  replicas: z.int().min(0),
  expose: z.enum(['', 'EachNode', 'NodePort', 'HostPort', 'HostNetwork', 'LoadBalancer', 'Ingress']),
  port: z.union([z.literal(0), port]),
  tlsSecret: z.string(),
  service: group({ externalTrafficPolicy: z.enum(['Local', 'Cluster']), annotations }),
  ingress: group({ className: z.string(), annotations, trustedProxies: z.array(z.string()) }),
  metrics: group({
    enabled: z.boolean(),
    port,
    serviceMonitor: z.boolean(),
    prometheusRule: z.boolean(),
    labels: annotations,
  }),
  controlPlaneOnly: z.boolean(),
  nodeSelector: annotations,
  tolerations: z.array(anyObject),
  priorityClassName: z.string(),
  dnsPolicy: z.enum(['Default', 'ClusterFirst', 'ClusterFirstWithHostNet']),
  resources: anyObject,
  podAnnotations: annotations,
  extraArgs: z.array(z.string()),
  env: z.array(anyObject),
  // Helm adds this when the chart is part of another.
  global: anyObject,
})

/** What Helm checks values against, so that a misspelt one is refused and not ignored. */
export const valuesSchema = () => z.toJSONSchema(Values, { target: 'draft-7', io: 'input' })
