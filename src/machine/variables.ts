import { rangePattern } from '../cluster/network.ts'
import { grantFlags } from '../distributions/node-plan.ts'
import type { Target } from '../distributions/types.ts'
import { base64, flag, lines, type Variables } from '../lib/shell.ts'
import { parseDuration, SECOND } from '../lib/time.ts'
import { type GrantSpec, usesInventory } from '../model/grant.ts'
import { keepsSwap, lettersOfFlag } from '../model/kubelet-config.ts'
import { taintTexts } from '../model/labels.ts'
import { listReferences } from '../model/secrets.ts'
import { PROVIDER_ID_PRESETS } from '../model/setup.ts'
import { WAITED_OUT } from './refusal.ts'
import type { Stub } from './stub/stub.ts'
import { bypassedBy } from './stub/stub.ts'

const pairs = (record: Record<string, string>) => Object.entries(record).map(([key, value]) => `${key}=${value}`)

export function targetVariables({ facts, distribution, software, controlPlane }: Target): Variables {
  return {
    KJ_DISTRIBUTION: distribution.name,
    KJ_SOFTWARE: software.name,
    KJ_CONTROL_PLANE: flag(Boolean(controlPlane)),
    KJ_VERSION: facts.kubernetesVersion,
    KJ_API_ENDPOINT: facts.endpoint,
    KJ_API_HOST: new URL(facts.endpoint).hostname.replace(/^\[|\]$/g, ''),
    KJ_CLUSTER_CA: facts.caCertificate,
  }
}

export function nodeVariables(spec: GrantSpec): Variables {
  const { nodeIP = {}, providerId = {} } = spec
  return {
    KJ_NODE_NAME: spec.nodeName ?? '',
    KJ_SERVING_CERTIFICATES: flag(spec.servingCertificates),
    KJ_NAME_FROM: spec.nodeNameFrom ?? 'short',
    KJ_IP_CHOSEN: flag(spec.nodeIP !== undefined),
    KJ_IP_INTERFACE: nodeIP.interface ?? '',
    KJ_IP_RANGES: lines(nodeIP.cidrs?.map(rangePattern)),
    KJ_PROVIDER_ID_TEMPLATE: providerId.preset ? PROVIDER_ID_PRESETS[providerId.preset] : (providerId.template ?? ''),
    KJ_PROVIDER_ID_COMMAND: providerId.command ?? '',
    KJ_LABELS_FROM: lines(pairs(spec.labelsFrom ?? {})),
    KJ_EXTERNAL_IP: Object.entries(spec.nodeExternalIP ?? {})
      .flat()
      .join(':'),
    KJ_KUBELET_SETTINGS: lines(Object.keys(spec.kubeletConfig ?? {}).map(lettersOfFlag)),
    KJ_KUBELET_PORT: String(Number(spec.kubeletArgs?.port) || spec.kubeletConfig?.port || 10_250),
    KJ_TAINTS: lines(taintTexts(spec.taints)),
    KJ_KUBELET_ARGS: lines(pairs(grantFlags(spec))),
  }
}

/** As written, and as a program that has decoded it might print it. */
function proxyPasswords({ proxy }: GrantSpec): string[] {
  const password = proxy ? new URL(proxy.url).password : ''
  const decoded = password.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
  return [password, decoded].filter((text) => /^[ -~]+$/.test(text))
}

export function hostVariables(spec: GrantSpec): Variables {
  return {
    KJ_WAIT_FOR: String(parseDuration(spec.waitFor) / SECOND),
    KJ_WAITED_OUT: WAITED_OUT.join(' '),
    KJ_PROXY_PASSWORD: lines(proxyPasswords(spec)),
    KJ_SKIP_PREPARE: flag(spec.skipPrepare),
    KJ_INSTALLING: flag(!spec.skipPrepare),
    KJ_ADDS_TO_IMAGE: flag(spec.skipPrepare && Boolean(spec.proxy ?? spec.files ?? spec.caCertificates)),
    KJ_JOINING: 'yes',
    KJ_KEEP_SWAP: flag(keepsSwap(spec)),
    KJ_SWAP_OFF: flag(!keepsSwap(spec) && !spec.skipPrepare),
    KJ_CLUSTER_DOMAIN: spec.clusterDomain ?? 'cluster.local',
    KJ_CA_CERTIFICATES: lines(spec.caCertificates?.map((pem) => pem.replaceAll('\r', '').trim())),
    KJ_REGISTRY_MIRRORS: lines(
      Object.entries(spec.registryMirrors ?? {}).map(([registry, urls]) => [registry, ...urls].join(' ')),
    ),
    KJ_PACKAGES: lines(spec.packages),
    KJ_FILES: lines(
      spec.files?.flatMap(({ mode = '0644', path, content }) =>
        content === undefined ? [] : `${mode}:${base64(content)}:${path}`,
      ),
    ),
    KJ_PRE_JOIN: lines(spec.preJoin?.map(base64)),
    KJ_POST_JOIN: lines(spec.postJoin?.map(base64)),
    KJ_ON_FAILURE: spec.onFailure?.command ?? '',
    KJ_POWER_OFF: flag(spec.onFailure?.powerOff),
  }
}

// Images name Docker Hub docker.io, and runtimes look for its credentials under each of these.
const DOCKER_HUB = ['docker.io', 'index.docker.io', 'registry-1.docker.io']

function logins({ registries = [] }: GrantSpec): string[] {
  const byHost = registries.flatMap(({ host, username }, index) =>
    (DOCKER_HUB.includes(host) ? DOCKER_HUB : [host]).map(
      (name) => [name, `${name} registries.${index}.passwordFrom ${username}`] as const,
    ),
  )
  return [...new Map(byHost).values()]
}

/** Says where the values of the grant's references go. The values themselves come with the machine's admission. */
export function secretVariables({ spec, url }: Stub): Variables {
  const references = listReferences(spec)
  const [proxyUser = '', proxyHost = ''] = spec.proxy?.passwordFrom ? spec.proxy.url.split('@') : []
  return {
    KJ_ADMIT_FIRST: flag(references.length > 0 || usesInventory(spec)),
    KJ_INVENTORY: flag(spec.inventory || (spec.proof?.tpm && !spec.proof.tpm.certificateAuthorities)),
    KJ_REFERENCES: lines(references),
    KJ_SECRET_FILES: lines(
      spec.files?.flatMap(({ mode = '0600', path, contentFrom }, index) =>
        contentFrom ? `${mode}:files.${index}.contentFrom:${path}` : [],
      ),
    ),
    KJ_ENV: lines(
      spec.env?.map(({ name, value }, index) =>
        value === undefined ? `${name}:env.${index}.valueFrom:` : `${name}::${base64(value)}`,
      ),
    ),
    KJ_REGISTRIES: lines(logins(spec)),
    KJ_PROXY_USER: proxyUser,
    KJ_PROXY_HOST: proxyHost,
    ...(proxyUser && { KJ_NO_PROXY: [...bypassedBy(spec), new URL(url).hostname.replace(/^\[|\]$/g, '')].join(',') }),
  }
}
