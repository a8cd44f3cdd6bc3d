/**
 * Loads a command that serves. V8 sizes its heap by the machine's memory, and on a large one lets garbage take twice
 * what the service needs. The heap starts to grow while modules load, so this has to come first.
 */
export const withSmallHeap =
  <T>(load: () => Promise<T>) =>
  async (): Promise<T> => {
    const { setFlagsFromString } = await import('node:v8')
    setFlagsFromString('--optimize-for-size')
    setFlagsFromString('--semi-space-growth-factor=1')
    setFlagsFromString('--heap-growing-percent=30')
    return load()
  }
