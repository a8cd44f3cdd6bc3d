import * as z from 'zod'
import type { Format } from '../types.ts'

/** What some formats need to know besides the stub. */
export const FormatOptions = z.object({})
export type FormatOptions = z.infer<typeof FormatOptions>

export const PROVISIONER_FORMATS: Record<string, Format> = {}
