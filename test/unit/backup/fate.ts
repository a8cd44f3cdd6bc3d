import { isAmong, LEFT_OUT, SAVED } from '../../../src/backup/contents.ts'

/** What a backup does with a stored object. */
export function fateOf(kind: string, name: string) {
  if (Object.values(SAVED).some((part) => part.kind === kind && isAmong(part.names, name))) return 'saved'
  return isAmong(LEFT_OUT[kind] ?? [], name) ? 'left out' : 'undecided'
}
