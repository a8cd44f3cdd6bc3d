import * as z from 'zod'
import { DNS_NAME, templateField, textField } from '../lib/fields.ts'
import { CONTROL_PLANE_LABELS, GROUP, MICROK8S_CONTROL_PLANE_LABEL } from './names.ts'

const WORD = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/

function isKey(key: string): boolean {
  const [name = '', prefix, ...rest] = key.split('/').reverse()
  return (
    WORD.test(name) && rest.length === 0 && (prefix === undefined || (prefix.length <= 253 && DNS_NAME.test(prefix)))
  )
}

const keyField = z
  .string()
  .max(317)
  .refine(
    isKey,
    'must be a Kubernetes label key: letters, digits, "-", "_" and ".", with an optional domain/ before it',
  )

const valueField = z
  .string({ error: 'must be text; in YAML, put quotes round values such as no, 1.30 or 0123' })
  .max(63)
  .refine(
    (value) => value === '' || WORD.test(value),
    'must be empty, or letters and digits with "-", "_" or "." between',
  )

export const Labels = z
  .record(keyField, valueField)
  .refine((labels) => Object.keys(labels).length <= 64, 'must hold at most 64 labels')
  .superRefine((labels, check) => {
    for (const key of [...CONTROL_PLANE_LABELS, MICROK8S_CONTROL_PLANE_LABEL].filter((label) => label in labels))
      check.addIssue({
        code: 'custom',
        path: [key],
        message:
          'marks a control-plane node, and a grant joins only workers unless its role is control-plane. Remove it',
      })
  })

export const Taint = z.strictObject({
  key: keyField,
  value: valueField.optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
})
export type Taint = z.infer<typeof Taint>

export const Taints = z
  .array(Taint)
  .max(32)
  .superRefine((taints, check) => {
    for (const [index, { key, effect }] of taints.entries())
      if (taints.findIndex((other) => other.key === key && other.effect === effect) < index)
        check.addIssue({
          code: 'custom',
          path: [index],
          message: `repeats the key and effect ${key}:${effect}, and Kubernetes refuses such a Node. Keep one of them`,
        })
  })

const KUBELET_MAY_SET = new Set([
  ...['hostname', 'os', 'arch'].map((name) => `kubernetes.io/${name}`),
  ...['os', 'arch', 'instance-type'].map((name) => `beta.kubernetes.io/${name}`),
  ...['zone', 'region'].flatMap((name) => [
    `topology.kubernetes.io/${name}`,
    `failure-domain.beta.kubernetes.io/${name}`,
  ]),
])

function kubeletMaySet(key: string): boolean {
  const domain = key.includes('/') ? key.slice(0, key.indexOf('/')) : ''
  if (!/(^|\.)(kubernetes|k8s)\.io$/.test(domain)) return true
  return /(^|\.)(kubelet|node)\.kubernetes\.io$/.test(domain) || KUBELET_MAY_SET.has(key)
}

export const TRUSTED_PREFIX = 'node-restriction.kubernetes.io/'
/** Kubernetes keeps kubelets from setting these, also in subdomains. JavaScript and CEL read this pattern alike. */
export const TRUSTED_LABEL = `(^|[.])${TRUSTED_PREFIX.replaceAll('.', '[.]')}`
export const isTrustedLabel = (key: string) => new RegExp(TRUSTED_LABEL).test(key)

const isOurs = (key: string) => key.startsWith(`${GROUP}/`)

/** The machine supplies these values, so a key must be one that its kubelet could set by itself anyway. */
export const LabelTemplates = z
  .record(
    keyField,
    templateField('must be a value with keys in braces, such as {v1.availability_zone}').refine(
      (template) => WORD.test(template.replace(/\{[^}]*\}/g, 'x')),
      "cannot give a label's value, which is at most 63 letters and digits, with - _ or . between",
    ),
  )
  .refine((labels) => Object.keys(labels).length <= 16, 'must hold at most 16 labels')
  .superRefine((labels, check) => {
    for (const key of Object.keys(labels))
      if (!kubeletMaySet(key) || isOurs(key) || key === MICROK8S_CONTROL_PLANE_LABEL)
        check.addIssue({
          code: 'custom',
          path: [key],
          message: 'is a label that the cluster trusts, so a machine may not choose its value. Put it in labels',
        })
  })

export const Annotations = z
  .record(
    keyField.refine((key) => !isOurs(key), `must not start with ${GROUP}/, which is kubejoin's own`),
    textField(4096),
  )
  .refine((annotations) => JSON.stringify(annotations).length <= 16_384, 'must be at most 16 KiB in all')

/** A kubelet exits if it is given a label that it may not set, so the service applies those when the Node appears. */
export function splitLabels(labels: Record<string, string> = {}) {
  const entries = Object.entries(labels)
  return {
    byKubelet: Object.fromEntries(entries.filter(([key]) => kubeletMaySet(key))),
    byService: Object.fromEntries(entries.filter(([key]) => !kubeletMaySet(key))),
  }
}

/** A grant's labels and taints, with those of a machine's inventory entry laid over them. */
export function layOver(grant: Marks, { labels, taints }: Marks = {}): Marks {
  const isReplaced = ({ key, effect }: Taint) => taints?.some((one) => one.key === key && one.effect === effect)
  return {
    labels: labels ? { ...grant.labels, ...labels } : grant.labels,
    annotations: grant.annotations,
    taints: taints ? [...(grant.taints ?? []).filter((one) => !isReplaced(one)), ...taints] : grant.taints,
  }
}

export interface Marks {
  labels?: Record<string, string>
  annotations?: Record<string, string>
  taints?: Taint[]
}

/** As kubectl and the kubelet write them. */
export const labelTexts = (labels: Marks['labels'] = {}) =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`)
export const taintTexts = (taints: { key: string; value?: string; effect: string }[] = []) =>
  taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`)
