// What Workers and Lambda share. Variables are their only settings, and a schedule is their only timer.
import { problemResponse } from '../../api/answers.ts'
import type { LogEntry } from '../../api/app.ts'
import { logToConsole } from '../../api/exchange.ts'
import { misconfigured } from '../../kubeconfig/format.ts'
import type { AwsOptions } from '../../kubeconfig/store/secrets-manager.ts'
import { isProblem } from '../../lib/problems.ts'
import type { Service, ServiceOptions } from './service.ts'
import { sourceInVariables, textOf, type Variables } from './variables.ts'

// Small enough for a function's time and subrequest limits. What is left over is done by the next call.
const BATCH_SIZE = 200

export function functionOptions(
  variables: Variables,
  aws?: () => AwsOptions,
): Pick<ServiceOptions, 'source' | 'batchSize'> {
  const source = sourceInVariables(variables, aws)
  if (!source)
    throw misconfigured(
      'The service has no kubeconfig. Set KUBEJOIN_KUBECONFIG to the output of "kubejoin kubeconfig", or set KUBEJOIN_STORE.',
    )
  const batchSize = Number(textOf(variables, 'KUBEJOIN_BATCH_SIZE') ?? BATCH_SIZE)
  if (!Number.isInteger(batchSize) || batchSize < 1)
    throw misconfigured('KUBEJOIN_BATCH_SIZE must be a whole number, 1 or more.')
  return { source, batchSize }
}

/** Fails the invocation after any fault, since that is what the platforms' alarms see. */
export async function runSchedule(service: Service, within: number | undefined, turn?: number): Promise<void> {
  const { failures } = await service.renewAndSweep(within, turn)
  if (failures.length > 0) throw new Error(`The scheduled run had ${failures.length} fault(s). They are in the log.`)
}

/** Answers a request when the variables are wrong. A function has no start-up phase in which it could fail instead. */
export function refuseUnconfigured(error: unknown, request: Request, log = logToConsole): Response {
  if (!isProblem(error)) throw error
  const entry: LogEntry = {
    time: new Date().toISOString(),
    requestId: crypto.randomUUID(),
    action: 'start',
    outcome: 'failed',
    detail: error.message,
  }
  log(entry)
  return problemResponse(error, request, entry.requestId)
}
