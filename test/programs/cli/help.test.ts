import { readdirSync, readFileSync } from 'node:fs'
import { Command } from 'commander'
import { split } from 'shlex'
import { expect, test } from 'vitest'
import { COMMANDS } from '../../../src/cli/commands/index.ts'
import { attempt, CLI } from '../../lab/index.ts'

const withAll = (command: Command): Command[] => [command, ...command.commands.flatMap(withAll)]
const pathOf = (command: Command) => `${command.parent ? `${pathOf(command.parent)} ` : ''}${command.name()}`

/** Every command, with its action taken out. */
async function inertProgram(write = (_: string) => {}) {
  const program = new Command('kubejoin')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: write, writeErr() {} })
  for (const { name, summary, load } of COMMANDS) (await load()).define(program.command(name).description(summary))
  for (const command of withAll(program)) if (command.commands.length === 0) command.action(() => {})
  return program
}

/** Gives how many of the text's lines run kubejoin. */
async function expectToParse(text: string) {
  const lines = [
    ...text
      .replaceAll('\\\n', ' ')
      .matchAll(/(?:^ *(?:sudo |[A-Z_]+=\S+ )*|\| |\$\()kubejoin ([a-z](?:"[^"]*"|'[^']*'|[^|<>&#;)\n])*)/gm),
  ]
  for (const [, line] of lines) {
    const complaint = await (await inertProgram()).parseAsync(split(line), { from: 'user' }).then(
      () => '',
      (error) => (error.exitCode ? error.message : ''),
    )
    expect.soft(complaint, line).toBe('')
  }
  return lines.length
}

const paths = withAll(await inertProgram())
  .slice(1)
  .map(pathOf)

test.each(paths)('%s --help has examples, and they parse', async (path) => {
  const help: string[] = []
  const commands = withAll(await inertProgram((text) => void help.push(text)))
  commands.find((command) => pathOf(command) === path)?.outputHelp()
  const [, examples = ''] = help.join('').split('\nExamples:\n')
  expect(examples).toContain(path)
  expect(await expectToParse(examples)).toBeGreaterThan(0)
})

test('the manual names every command', () => {
  const manual = readFileSync('docs/reference.md', 'utf8')
  expect(paths.filter((path) => !manual.includes(`\`${path}`))).toEqual([])
})

test('the commands that the manual shows exist, with their flags', async () => {
  const pages = ['.', 'docs']
    .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
    .filter((path) => path.endsWith('.md'))
  const blocks = pages.flatMap((path) => readFileSync(path, 'utf8').match(/```sh\b.*?```/gs) ?? [])
  expect(await expectToParse(blocks.join('\n'))).toBeGreaterThan(20)
})

test('the built command gives help with no cluster, and a mistyped one exits 2 with a suggestion', async () => {
  const kubejoin = (...args: string[]) =>
    attempt(process.execPath, [CLI, ...args], { env: { KUBECONFIG: '/dev/null' } })
  expect(await kubejoin('help', 'grant', 'create')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('--max-nodes'),
  })
  expect(await kubejoin('grant')).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('Examples:') })
  expect(await kubejoin('grant', 'lst')).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^kubejoin: .*Did you mean list.*kubejoin grant --help\n$/),
  })
})

test('--help starts with examples and fits two screens, and --help-all has the flags that it leaves out', async () => {
  const help = async (flag) => (await attempt(process.execPath, [CLI, 'grant', 'create', flag])).stdout
  const [short, all] = [await help('--help'), await help('--help-all')]
  expect(short).toMatch(/Examples:.*--max-nodes.*--help-all lists \d+ more flags/s)
  expect(short.split('\n').length).toBeLessThan(80)
  expect([short.includes('--pre-join'), all.includes('--pre-join')]).toEqual([false, true])
})
