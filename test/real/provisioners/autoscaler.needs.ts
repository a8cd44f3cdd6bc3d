import { join } from 'node:path'
import { findProgram } from '../../../src/lab/programs/find.ts'
import { kubernetesProgram } from '../../../src/lab/programs/kubernetes.ts'
import { realProgram } from '../programs.ts'
import { pythonBin } from '../python.ts'

export const hetznerPython = async () => join(await pythonBin('hcloud==2.27.0'), 'python')

export default async () => {
  await hetznerPython()
  return {
    scheduler: await findProgram(kubernetesProgram('kube-scheduler')),
    autoscaler: await realProgram('cluster-autoscaler'),
  }
}
