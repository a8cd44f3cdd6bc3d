// The command line in the test's own process, which is twenty times quicker than starting the built one.
import dns from 'node:dns'
import { split } from 'shlex'
import { expect, vi } from 'vitest'
import { fail } from '../../src/cli/io/exit.ts'
import { run } from '../../src/cli/program.ts'

type Words = string | string[]
type Variables = Record<string, string | undefined>

const { lookup } = dns

/** The doctor dials the service's address, which in most tests is an example. No name server is asked about that. */
function lookUpWithoutExamples(hostname: string, ...rest: any[]) {
  if (!hostname.endsWith('example.com')) return Reflect.apply(lookup, dns, [hostname, ...rest])
  process.nextTick(rest.at(-1), Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), { code: 'ENOTFOUND' }))
}

async function capture(args: string[], env: Variables) {
  const output = { stdout: '', stderr: '' }
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      output[name] += text
      return true
    }),
  )
  const lookups = vi.spyOn(dns, 'lookup').mockImplementation(lookUpWithoutExamples)
  // The user's own settings must not steer a test to a real cluster or service.
  const theirs = Object.keys(process.env).filter((name) =>
    /^KUBEJOIN_|^KUBECONFIG$|_proxy$|EDITOR$|^VISUAL$/i.test(name),
  )
  for (const name of theirs) vi.stubEnv(name, undefined)
  for (const [name, value] of Object.entries({ KUBECONFIG: '/dev/null', ...env })) vi.stubEnv(name, value)
  try {
    await run(args).catch(fail)
    return { status: Number(process.exitCode ?? 0), ...output }
  } finally {
    process.exitCode = undefined
    vi.unstubAllEnvs()
    for (const spy of [...spies, lookups]) spy.mockRestore()
  }
}

/** `flags` and `env` go with every command. Run one command at a time, as they share this process's output. */
export function commandLine(env: Variables = {}, flags: string[] = []) {
  const attempt = (words: Words, more: Variables = {}) =>
    capture([...(typeof words === 'string' ? split(words) : words), ...flags], { ...env, ...more })
  async function ok(words: Words, more?: Variables) {
    const outcome = await attempt(words, more)
    expect(outcome.status, outcome.stderr).toBe(0)
    return outcome
  }
  return {
    attempt,
    ok,
    out: async (words: Words, more?: Variables) => (await ok(words, more)).stdout,
    json: async (words: string) => JSON.parse((await ok(`${words} -o json`)).stdout),
    /** Checks that the command fails in one line and prints no result, and gives that line. */
    async refused(words: Words, more?: Variables) {
      const { status, stdout, stderr } = await attempt(words, more)
      expect(status, stdout).not.toBe(0)
      expect(stdout).toBe('')
      expect(stderr).toMatch(/^kubejoin: [^\n]+\n$/)
      expect(stderr).not.toContain('This is a bug')
      return stderr
    },
  }
}
