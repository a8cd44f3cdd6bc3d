// The parts of the Helm chart that come from the same source as `kubejoin install`.

import { isDeepStrictEqual } from 'node:util'
import { stringify } from 'yaml'
import manifest from '../../package.json' with { type: 'json' }
import { controlPlaneLabelsOf } from '../../src/distributions/control-plane.ts'
import { microk8sSettings } from '../../src/distributions/microk8s/settings.ts'
import { DISTRIBUTIONS } from '../../src/distributions/table.ts'
import type { Distribution } from '../../src/distributions/types.ts'
import { isPolicy, isSettings, manifestsFor } from '../../src/install/manifests.ts'
import type { Manifest } from '../../src/kube/objects.ts'
import { CAPABILITY_NAMES } from '../../src/manifests/capabilities.ts'
import { evictionPolicies } from '../../src/manifests/eviction.ts'
import { onNodesWith, SERVICE_POD, serviceContainer } from '../../src/manifests/workload.ts'
import { SSO_KEYS } from '../../src/model/sso.ts'
import { valuesSchema } from './values.ts'

const NOTICE = 'Written by "npm run generate". Do not edit.'

// Objects are rendered with these marks for what only Helm knows, and each mark then becomes an expression.
const IMAGE_MARK = 'image-mark'
const ARGUMENT_MARK = 'argument-mark'
const MINOR_MARK = 9009
const MINOR = '(semver .Capabilities.KubeVersion.Version).Minor'

function template(objects: Manifest[]): string {
  const yaml = objects
    .map((object) => `---\n${stringify(object, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false })}`)
    .join('')
  return yaml
    .replaceAll('{{', '{{ "{{" }}')
    .replaceAll(IMAGE_MARK, `{{ .Values.settings.microk8sImage | default "${microk8sSettings({}).image}" }}`)
    .replace(/\b1\.(900\d)\b/g, (_, minor) => `1.{{ sub ${MINOR} ${MINOR_MARK - Number(minor)} }}`)
}

const when = (condition: string, text: string) => text && `{{- if ${condition} }}\n${text}{{- end }}\n`

const templateWithPolicies = (objects: Manifest[]) =>
  when('include "kubejoin.confined" .', template(objects.filter(isPolicy))) +
  template(objects.filter((object) => !isPolicy(object)))

/** Uninstalling a release must not delete grants, records or keys, or let evicted nodes back in. */
const kept = (object: Manifest): Manifest => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, 'helm.sh/resource-policy': 'keep' } },
})

const EVICTION_POLICIES = evictionPolicies().map(({ metadata }) => metadata.name)
const keptIfEviction = (object: Manifest) => (EVICTION_POLICIES.includes(object.metadata.name) ? kept(object) : object)

const objectsFor = (distribution?: Distribution, settings = {}) =>
  manifestsFor({ settings, distribution, kubernetesVersion: `v1.${MINOR_MARK}.0` }).filter((one) => !isSettings(one))
const without = (objects: Manifest[], others: Manifest[]) =>
  objects.filter((object) => !others.some((other) => isDeepStrictEqual(object, other)))

function distributionTemplate(distribution: Distribution): string {
  const settings = { microk8sImage: IMAGE_MARK, rke2ControllerTokens: 'allow' }
  const always = objectsFor(distribution, settings)
  const forK0s = without(objectsFor(distribution, { ...settings, k0sWorkers: 'true' }), always)
  const forRke2 = without(objectsFor(distribution, { ...settings, rke2ControllerTokens: 'refuse' }), always)
  return (
    when('include "kubejoin.refusesRke2Tokens" .', templateWithPolicies(forRke2)) +
    when(
      `eq (.Values.distribution | default "generic") "${distribution.name}"`,
      templateWithPolicies(without(always, objectsFor())) +
        when('eq (.Values.settings.k0sWorkers | default "") "true"', templateWithPolicies(forK0s)),
    )
  )
}

/** What a capability adds or changes, and what stands in its place while it is off. No two change the same object. */
function capabilityObjects(name: string) {
  const [on, off] = [objectsFor(undefined, { allow: name }), objectsFor()]
  return { name, on: without(on, off), off: without(off, on) }
}

/** Helm does not delete a role that `kubejoin install --allow` made, so while a capability is off its roles are empty. */
const emptied = (objects: Manifest[]) => objects.flatMap((object) => (object.rules ? { ...object, rules: [] } : []))

const capabilityTemplate = ({ name, on, off }: ReturnType<typeof capabilityObjects>) =>
  when(`has "${name}" (.Values.allow | default list)`, templateWithPolicies(on)) +
  when(`not (has "${name}" (.Values.allow | default list))`, templateWithPolicies([...off, ...emptied(on)]))

const define = (name: string, value: unknown) =>
  `{{- define "kubejoin.${name}" -}}\n${JSON.stringify(value)}\n{{- end }}\n`

const defineYaml = (name: string, value: unknown) =>
  `{{- define "kubejoin.${name}" -}}\n${stringify(value, { aliasDuplicateObjects: false }).replaceAll(ARGUMENT_MARK, '{{ . }}')}{{- end }}\n`

/** Each file's text, by its path in the chart. */
export function generatedFiles(): Record<string, string> {
  const capabilities = CAPABILITY_NAMES.map(capabilityObjects)
  const common = without(
    objectsFor(),
    capabilities.flatMap(({ off }) => off),
  )
  const namespace = common.filter(({ kind }) => kind === 'Namespace')
  const definitions = common.filter(({ kind }) => kind === 'CustomResourceDefinition')
  const settingKeys = DISTRIBUTIONS.map(({ name, settings = {} }) => [name, Object.keys(settings)])
  const affinities = ['generic', 'microk8s'].map((name) => [name, onNodesWith(controlPlaneLabelsOf(name))])
  const templates = {
    '_facts.tpl':
      defineYaml('pod', SERVICE_POD) +
      defineYaml('container', serviceContainer(ARGUMENT_MARK)) +
      define('nodeAffinity', Object.fromEntries(affinities)) +
      define('ssoKeys', SSO_KEYS) +
      define('settingKeys', Object.fromEntries(settingKeys)),
    // Helm cannot own the namespace that it keeps the release in.
    'namespace.yaml': namespace
      .map((one) => when(`ne .Release.Namespace "${one.metadata.name}"`, template([kept(one)])))
      .join(''),
    // Not in crds/, which Helm never upgrades.
    'crds.yaml': template(definitions.map(kept)),
    'access.yaml': templateWithPolicies(without(common, [...namespace, ...definitions]).map(keptIfEviction)),
    'capabilities.yaml': capabilities.map(capabilityTemplate).join(''),
    'distributions.yaml': DISTRIBUTIONS.map(distributionTemplate).join(''),
  }
  const { name, description, version } = manifest
  return {
    'Chart.yaml': `# ${NOTICE}\n${stringify({ apiVersion: 'v2', name, description, version, appVersion: version }, { lineWidth: 0 })}`,
    'values.schema.json': `${JSON.stringify({ $comment: NOTICE, ...valuesSchema() }, null, 2)}\n`,
    ...Object.fromEntries(
      Object.entries(templates).map(([file, text]) => [`templates/generated/${file}`, `{{/* ${NOTICE} */}}\n${text}`]),
    ),
  }
}
