import { join } from 'node:path'
import { pythonBin } from './python.ts'

export default async () => join(await pythonBin('schemathesis==4.32.5'), 'schemathesis')
