import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { PAGES, readPage } from '../manual.ts'

const proseOf = (page) => readPage(page).replace(/^```.*?^```/gms, '')

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }))

test('every link in the manual leads to a file, and to a heading in it', () => {
  const links = ['README.md', 'SECURITY.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...PAGES].flatMap(linksOf)
  expect(links).toContainEqual({ page: 'docs/grants.md', target: 'docs/nodes.md', anchor: 'eviction' })
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
  ).toEqual([])
})

test('the README links to every page of the manual', () => {
  const linked = linksOf('README.md').map(({ target }) => target)
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([])
})

test('every page that the code names exists', () => {
  const named = execFileSync('git', ['grep', '-ohE', 'docs/[a-z-]+[.]md', '--', ':!test/fixtures'], {
    encoding: 'utf8',
  })
  expect(named).toContain('docs/deploying.md')
  expect(
    named
      .trim()
      .split('\n')
      .filter((page) => !PAGES.includes(page)),
  ).toEqual([])
})
