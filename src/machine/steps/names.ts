import main from './main.sh'

/** The names under which the script reports its steps. */
export const STEPS = [...main.matchAll(/\bstep ([a-z-]+) ['"]/g)].flatMap(([, name]) => name ?? [])
