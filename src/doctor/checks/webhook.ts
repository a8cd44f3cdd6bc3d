import { readFaults } from '../../alerts/send.ts'
import { readWebhook, type Webhook } from '../../alerts/webhook.ts'
import { isProblem } from '../../lib/problems.ts'
import { type Check, ok, orElse, warning } from '../finding.ts'

const FIX = 'See "The webhook" in docs/operations.md.'

export const checkWebhook: Check = async ({ cluster }) => {
  let webhook: Webhook | undefined
  try {
    webhook = await readWebhook(cluster)
    if (!webhook) return ok('No webhook is set.')
  } catch (error) {
    if (!isProblem(error, 'service_misconfigured')) throw error
    return warning(error.message, FIX)
  }
  const faults = (await readFaults(cluster, webhook)).map((fault) =>
    warning(`An alert was not delivered. ${fault}`, FIX),
  )
  return orElse(faults, 'A webhook is set, and no alert is waiting to be delivered.')
}
