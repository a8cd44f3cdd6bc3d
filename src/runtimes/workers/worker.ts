import type { Caller } from '../../api/app.ts'
import { misconfigured } from '../../kubeconfig/format.ts'
import type { AwsOptions } from '../../kubeconfig/store/secrets-manager.ts'
import { MINUTE } from '../../lib/time.ts'
import { clientAddress } from '../shared/client-address.ts'
import { functionOptions, refuseUnconfigured, runSchedule } from '../shared/function.ts'
import { createService, type Service } from '../shared/service.ts'
import { textOf, type Variables } from '../shared/variables.ts'
import { connect } from './connect.ts'
import { log, withoutLoggingPasses } from './log.ts'
import { createRateLimit, type RateLimit } from './rate-limit.ts'

interface Instance {
  service: Service
  rateLimit?: ReturnType<typeof createRateLimit>
}

// A run ends before the cron starts the next.
const SWEEP_FOR = 4 * MINUTE

interface Tick {
  cron?: string
  scheduledTime: number
}

/** Another schedule than the one in wrangler.toml might always skip the same turn, so each of its runs does all the work. */
const turnOf = ({ cron, scheduledTime }: Tick) =>
  cron === '*/5 * * * *' ? Math.floor(scheduledTime / (5 * MINUTE)) : undefined

// Keyed by `env`, which is a new object when a secret changes under a running isolate.
const instances = new WeakMap<Variables, Instance>()

function instanceFor(env: Variables): Instance {
  const limiter = env.KUBEJOIN_BRAKE as RateLimit | undefined
  const instance = instances.get(env) ?? {
    service: createService({
      ...functionOptions(env, () => awsOptions(env)),
      connect: (resolved, isDefault) => connect(resolved, env, isDefault),
      shareReads: false,
      log,
    }),
    rateLimit: limiter && createRateLimit(limiter),
  }
  instances.set(env, instance)
  return instance
}

// A Worker has no role or profile for the SDK to find.
function awsOptions(env: Variables): AwsOptions {
  const text = (name: string) => textOf(env, `AWS_${name}`)
  const [accessKeyId, secretAccessKey] = [text('ACCESS_KEY_ID'), text('SECRET_ACCESS_KEY')]
  if (!accessKeyId || !secretAccessKey)
    throw misconfigured('KUBEJOIN_STORE needs the secrets AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Set both.')
  return {
    region: text('REGION'),
    endpoint: text('ENDPOINT_URL_SECRETS_MANAGER') ?? text('ENDPOINT_URL'),
    credentials: { accessKeyId, secretAccessKey, sessionToken: text('SESSION_TOKEN') },
  }
}

async function answer(request: Request, env: Variables, waitUntil: Caller['waitUntil']): Promise<Response> {
  const { service, rateLimit } = instanceFor(env)
  // Cloudflare sets this header itself, over any that the client sent.
  const source = clientAddress(request.headers.get('cf-connecting-ip') ?? undefined, null, [])
  const serve = () => service.fetch(request, { source, waitUntil })
  return rateLimit ? rateLimit(request, source ?? '', serve) : serve()
}

export default {
  fetch(request: Request, env: Variables, context: { waitUntil(work: Promise<unknown>): void }): Promise<Response> {
    const response = withoutLoggingPasses(request, () =>
      answer(request, env, (work) => context.waitUntil(work)).catch((error) => refuseUnconfigured(error, request, log)),
    )
    // Otherwise a client that hangs up would cut a mint or a revoke short.
    context.waitUntil(response)
    return response
  },

  scheduled: async (event: Tick, env: Variables) => runSchedule(instanceFor(env).service, SWEEP_FOR, turnOf(event)),
}
