import type { Figure } from './measure.ts'
import { lambdaColdStart, workerCpu } from './runtimes.ts'
import type { Stand } from './stand.ts'

export async function serverless({ plane, kubejoin }: Stand, scaled): Promise<Figure[]> {
  const worker = await workerCpu(plane, kubejoin, { requests: scaled(20) })
  const lambda = await lambdaColdStart(plane, kubejoin, { rounds: scaled(7) })
  const inMs = (measure: string, value: number) => ({ measure, value, unit: 'ms' })
  return [
    { measure: 'Worker bundle, gzipped', value: worker.gzipKiB, unit: 'KiB', atMost: 800 },
    { ...inMs('Worker CPU: start-up', worker.startUpMs), atMost: 200 },
    inMs('Worker CPU: first mint', worker.firstMintMs),
    ...Object.entries<number>(worker.requestMs).map(([kind, ms]) => inMs(`Worker CPU: ${kind}`, ms)),
    inMs('Lambda cold start: Node itself', lambda.nodeMs),
    inMs('Lambda cold start: to a loaded handler, Node included', lambda.initMs),
    inMs('Lambda cold start: first mint', lambda.firstMintMs),
    inMs('Lambda: second mint', lambda.secondMintMs),
  ]
}
