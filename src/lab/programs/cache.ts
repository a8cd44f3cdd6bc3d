import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readdir, realpath, rm, symlink } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { lock } from 'proper-lockfile'

type Fill = (directory: string) => Promise<void>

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
export async function cached(name: string, fill: Fill): Promise<string> {
  const entry = entryPath(name)
  await mkdir(cacheDirectory(), { recursive: true })
  while (!existsSync(entry)) await fillUnderLock(entry, fill)
  return realpath(entry)
}

const LOCKING = { realpath: false, stale: 20_000, update: 1000 }

async function fillUnderLock(entry: string, fill: Fill) {
  const directory = `${entry}@${randomBytes(4).toString('hex')}`
  let isLost = false
  let isPublished = false
  const onCompromised = () => {
    isLost = true
  }
  // The library's own retries would also wait for ever on an error that never passes, such as a read-only cache.
  const release = await lock(entry, { ...LOCKING, lockfilePath: `${entry}.filling`, onCompromised }).catch((error) =>
    error.code === 'ELOCKED' ? sleep(250) : Promise.reject(error),
  )
  if (!release) return
  try {
    if (existsSync(entry)) return
    await removeLeftovers(entry)
    await mkdir(directory)
    await fill(directory)
    if (isLost) return
    await symlink(directory, entry)
    isPublished = true
  } catch (error) {
    // A suspended process loses its lock, and the next holder deletes its directory. That holder's entry then counts.
    if (!isLost && !existsSync(entry)) throw error
  } finally {
    if (!isPublished) await remove(directory)
    if (!isLost) await release()
  }
}

/** Removes what killed processes half made, and a link whose directory was deleted. */
async function removeLeftovers(entry: string) {
  const paths = (await readdir(cacheDirectory())).map((name) => join(cacheDirectory(), name))
  if (existsSync(entry)) return
  for (const path of paths) if (path === entry || path.startsWith(`${entry}@`)) await remove(path)
}

const remove = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 5 })
