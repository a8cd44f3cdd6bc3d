import { findProgram } from '../../../src/lab/programs/find.ts'
import { sshNeeds } from './ssh.ts'

export default async () => {
  await sshNeeds()
  return findProgram({ name: 'ansible-playbook', conda: 'ansible-core' })
}
