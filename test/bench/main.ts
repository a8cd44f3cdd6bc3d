// npm run bench [-- GROUP... --scale 0.1]. docs/performance.md has the method.
import { parseArgs } from 'node:util'
import { controlPlanePrograms } from '../../src/lab/control-plane/start.ts'
import { isolate, labId } from '../../src/lab/machines/isolate.ts'
import { prepareMachines, whyNoMachines } from '../../src/lab/machines/requirements.ts'
import { DEFAULT_KUBERNETES } from '../../src/lab/programs/kubernetes.ts'
import { findProgram } from '../lab/index.ts'
import { SQOP } from '../machine/host/apt.ts'
import { admission } from './admission.ts'
import { boots } from './boots.ts'
import { burst, revocation } from './burst.ts'
import { calls } from './calls.ts'
import { cap, credentials, refusals } from './credentials.ts'
import { firstPod } from './first-pod.ts'
import { fairness, inventory, secrets } from './fleet.ts'
import { history, sweep } from './history.ts'
import { report } from './report.ts'
import { serverless } from './serverless.ts'
import { onStand } from './stand.ts'

const GROUPS = {
  credentials,
  calls,
  cap,
  refusals,
  secrets,
  fairness,
  inventory,
  burst,
  revocation,
  history,
  sweep,
  admission,
  serverless,
  boots,
  'first-pod': firstPod,
}
const BOOTING = ['boots', 'first-pod']
const RELAYED = ['calls', 'sweep', 'boots']

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: 'string', default: '1' } },
})
let chosen = positionals.length > 0 ? positionals : Object.keys(GROUPS)
const scale = Number(values.scale)
if (!(scale > 0) || chosen.some((name) => !Object.hasOwn(GROUPS, name))) {
  console.error(`Usage: npm run bench -- [${Object.keys(GROUPS).join('|')}]... [--scale 0.1]`)
  process.exit(2)
}

if (!labId()) {
  for (const program of controlPlanePrograms()) await findProgram(program)
  const isBooting = chosen.some((name) => BOOTING.includes(name))
  const obstacle = isBooting && (await whyNoMachines())
  if (obstacle) {
    console.error(`Boots are left out: ${obstacle}.`)
    chosen = chosen.filter((name) => !BOOTING.includes(name))
  } else if (isBooting) {
    await findProgram(SQOP)
    await prepareMachines(DEFAULT_KUBERNETES)
    const lab = await isolate([process.execPath, ...process.execArgv, ...process.argv.slice(1)], { stdio: 'inherit' })
    process.exit(await lab.ended)
  }
}

const figures = []
for (const name of chosen) {
  console.error(`Measuring: ${name}`)
  figures.push(
    ...(await onStand((stand) => GROUPS[name](stand, (count) => Math.ceil(count * scale)), {
      relayed: RELAYED.includes(name),
    })),
  )
}
console.log(report(figures))
