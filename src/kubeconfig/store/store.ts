import type { Source, Store } from '../clusters.ts'
import { misconfigured } from '../format.ts'
import { type AwsOptions, secretsManager } from './secrets-manager.ts'

export function openStore(address: string, aws?: AwsOptions): Store {
  const [, secretId] = /^aws-secrets-manager:([\w/+=.@:-]{1,2048})$/.exec(address.trim()) ?? []
  if (!secretId) throw misconfigured("The store must be aws-secrets-manager:NAME, with the secret's name or ARN.")
  return secretsManager(secretId, aws)
}

export const isStore = (source: Source): source is Store => 'update' in source
