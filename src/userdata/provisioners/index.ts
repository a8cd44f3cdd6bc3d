import type { Format } from '../types.ts'
import { capi } from './capi.ts'
import { include, nocloud } from './fetched.ts'
import { ignition } from './ignition.ts'
import { lima } from './lima.ts'
import { maas, mime } from './mime.ts'

export { FormatOptions } from './options.ts'

export const PROVISIONER_FORMATS: Record<string, Format> = { mime, include, maas, nocloud, ignition, lima, capi }
