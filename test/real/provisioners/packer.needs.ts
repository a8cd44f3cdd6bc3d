import { findProgram } from '../../../src/lab/programs/find.ts'
import { SQOP } from '../../machine/host/apt.ts'
import { sshNeeds } from './ssh.ts'

export default async () => {
  await sshNeeds()
  await findProgram(SQOP)
  return findProgram({ name: 'packer', conda: 'packer' })
}
