import type { Entry } from '../entry.ts'

export const OPERATIONS: Entry[] = []
