import { controlPlanePrograms } from '../../../src/lab/control-plane/start.ts'
import { findProgram, kubernetesProgram } from '../../lab/index.ts'
import { SQOP } from '../../machine/host/apt.ts'

export default async function fetchUpgradeNeeds() {
  for (const program of [...controlPlanePrograms('1.33'), kubernetesProgram('kubelet', '1.33'), SQOP])
    await findProgram(program)
}
