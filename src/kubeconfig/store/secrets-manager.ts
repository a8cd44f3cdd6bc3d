import type * as Sdk from '@aws-sdk/client-secrets-manager'
import { isProblem, messageOf, Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import type { Store } from '../clusters.ts'
import { misconfigured, parseKubeconfig, printKubeconfig } from '../format.ts'

/** Whatever is left out, the SDK finds in its usual places. */
export type AwsOptions = Pick<Sdk.SecretsManagerClientConfig, 'region' | 'credentials' | 'endpoint'>

const DEADLINE = 5 * SECOND
const WRITE_TRIES = 4
const CURRENT = 'AWSCURRENT'
const PENDING = 'KUBEJOIN_PENDING'

const named = (name: string) => (error: Error) => (error.name === name ? undefined : Promise.reject(error))
const inTime = () => ({ abortSignal: AbortSignal.timeout(DEADLINE) })

export function secretsManager(SecretId: string, options: AwsOptions = {}): Store {
  const origin = `Secret "${SecretId}" in AWS Secrets Manager`
  const region = /^arn:[^:]+:secretsmanager:([^:]+):/.exec(SecretId)?.[1] ?? options.region

  async function withClient<T>(use: (client: Sdk.SecretsManagerClient, sdk: typeof Sdk) => Promise<T>): Promise<T> {
    const sdk = await import('@aws-sdk/client-secrets-manager')
    let client: Sdk.SecretsManagerClient | undefined
    try {
      client = new sdk.SecretsManagerClient({ ...options, ...(region && { region }), maxAttempts: 2 })
      return await use(client, sdk)
    } catch (error) {
      throw isProblem(error) ? error : explain(error, origin)
    } finally {
      client?.destroy()
    }
  }

  const get = () =>
    withClient(async (client, sdk) => {
      const found = await client
        .send(new sdk.GetSecretValueCommand({ SecretId, VersionStage: CURRENT }), inTime())
        .catch(named('ResourceNotFoundException'))
      return (
        found && {
          version: found.VersionId,
          config: parseKubeconfig(found.SecretString ?? found.SecretBinary ?? '', origin),
        }
      )
    })

  /** Writes unless the current version is no longer `seen`. Moving a label is the store's only compare-and-swap. */
  const replace = (seen: string | undefined, SecretString: string) =>
    withClient(async (client, sdk) => {
      const put = await client
        .send(new sdk.PutSecretValueCommand({ SecretId, SecretString, VersionStages: [PENDING] }), inTime())
        .catch(named('ResourceNotFoundException'))
      if (!put) return create(SecretString)
      // The first value of a secret that was made empty, as by Terraform, is current at once.
      if (put.VersionStages?.includes(CURRENT)) return true
      const move = { SecretId, VersionStage: CURRENT, MoveToVersionId: put.VersionId, RemoveFromVersionId: seen }
      return client
        .send(new sdk.UpdateSecretVersionStageCommand(move), inTime())
        .catch(named('InvalidParameterException'))
    })

  const create = (SecretString: string) =>
    withClient(async (client, sdk) => {
      if (SecretId.startsWith('arn:'))
        throw misconfigured(`${origin} does not exist. Correct the ARN, or give a name to have it made.`)
      const secret = { Name: SecretId, SecretString, Description: "kubejoin's kubeconfig" }
      return client.send(new sdk.CreateSecretCommand(secret), inTime()).catch(named('ResourceExistsException'))
    })

  return {
    async read() {
      const found = await get()
      if (found) return found.config
      throw misconfigured(
        `${origin} is missing or has no value. Check the region, or write it with: kubejoin kubeconfig --store aws-secrets-manager:${SecretId}`,
      )
    },
    async update(change) {
      for (let tries = 0; tries < WRITE_TRIES; tries++) {
        const found = await get()
        const changed = await change(found?.config)
        if (!changed || (await replace(found?.version, printKubeconfig(changed)))) return
      }
      throw new Problem('conflict', `${origin} keeps changing. Try again.`)
    },
  }
}

function explain(error: unknown, origin: string): Problem {
  const { name, message, $metadata } = error as Partial<Sdk.SecretsManagerServiceException>
  if (message === 'Region is missing')
    return misconfigured(`${origin} needs a region. Set AWS_REGION, or give its ARN.`)
  if (name === 'CredentialsProviderError')
    return misconfigured(
      `${origin} needs AWS credentials. Log in, or set AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.`,
    )
  const status = $metadata?.httpStatusCode ?? 0
  if (status >= 400 && status < 500 && status !== 429 && name !== 'ThrottlingException')
    return misconfigured(
      `${origin} was refused (${name}). Check the AWS credentials, their IAM policy and the secret's KMS key, and that it is not being deleted. Then try again.`,
    )
  const why = name === 'AbortError' ? `no answer in ${DEADLINE / SECOND} s` : messageOf(error) || name
  return new Problem(
    'cluster_unavailable',
    `${origin} cannot be reached (${why}). Try again; in a VPC, check for a NAT gateway or an endpoint.`,
  )
}
