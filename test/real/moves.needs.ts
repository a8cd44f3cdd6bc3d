import { findProgram } from '../../src/lab/programs/find.ts'
import { kubernetesProgram } from '../../src/lab/programs/kubernetes.ts'
import { portableNode } from '../machine/needs/deploy.ts'

export const scheduler = () => findProgram(kubernetesProgram('kube-scheduler'))

export default async function fetchNeeds() {
  await scheduler()
  await portableNode()
}
