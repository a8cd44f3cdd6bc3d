import { findProgram } from '../../src/lab/programs/find.ts'

export default () => findProgram({ name: 'ansible-inventory', conda: 'ansible-core' })
