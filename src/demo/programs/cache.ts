import { existsSync } from 'node:fs'
import { mkdir, readlink, realpath, rm, symlink } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export function cacheDirectory(): string {
  const { KUBEJOIN_CACHE, XDG_CACHE_HOME } = process.env
  return resolve(KUBEJOIN_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubejoin'))
}

const entryPath = (name: string) => join(cacheDirectory(), name.replace(/[^\w.-]+/g, '-'))

export const isCached = (name: string): boolean => existsSync(entryPath(name))

/**
 * The directory that `fill` made for `name`, made now if need be. An entry is a link to a finished directory, so nobody
 * sees half of one, and what is in it never moves (conda's programs know their own path).
 */
export async function cached(name: string, fill: (directory: string) => Promise<void>): Promise<string> {
  const entry = entryPath(name)
  await mkdir(cacheDirectory(), { recursive: true })
  while (!existsSync(entry)) {
    if (await link(String(process.pid), `${entry}.lock`)) {
      await fillEntry(entry, fill).finally(() => rm(`${entry}.lock`, { force: true }))
    } else {
      await clearIfAbandoned(entry)
      await sleep(250)
    }
  }
  return realpath(entry)
}

async function fillEntry(entry: string, fill: (directory: string) => Promise<void>) {
  if (existsSync(entry)) return
  const directory = `${entry}@${process.pid}`
  await remove(directory)
  await remove(entry)
  await mkdir(directory)
  let published = false
  try {
    await fill(directory)
    published = await link(directory, entry)
  } finally {
    if (!published) await remove(directory)
  }
}

async function clearIfAbandoned(entry: string) {
  const holder = Number(await readlink(`${entry}.lock`).catch(() => undefined))
  if (!holder || isAlive(holder)) return
  await rm(`${entry}.lock`, { force: true })
  if (!existsSync(entry)) await remove(`${entry}@${holder}`)
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}

async function link(target: string, path: string): Promise<boolean> {
  try {
    await symlink(target, path)
    return true
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false
    throw error
  }
}

const remove = (path: string) => rm(path, { recursive: true, force: true })
