// The demo's console. No browser can reach into a lab's network, so the lab is handed a socket of the host's.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, type Server } from 'node:net'
import { join } from 'node:path'
import { startConsole } from '../../../console/loopback.ts'
import type { ControlPlane } from '../../../lab/control-plane/start.ts'
import { labId } from '../../../lab/machines/isolate.ts'
import { detail, heading } from '../../../lab/narration.ts'
import { logLocally, openCluster } from '../../api.ts'

/** Where the lab finds that socket: after its three standard streams. */
const SOCKET_FD = 3

export async function socketForLab(): Promise<{ fd: number; close(): void }> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  // Node has no public way to hand a listening socket to a program that is not Node.
  return { fd: (server as Server & { _handle: { fd: number } })._handle.fd, close: () => server.close() }
}

/** Gives the path of a file that always holds a link that has not been spent. */
export async function offerConsole({ kubeconfig, dir }: ControlPlane): Promise<string> {
  const file = join(dir, 'console-link')
  function offer() {
    const link = newLink()
    writeFileSync(file, `${link}\n`, { mode: 0o600 })
    return link
  }
  const { newLink } = await startConsole({
    cluster: await openCluster({ kubeconfig }),
    address: { port: 0, fd: labId() ? SOCKET_FD : undefined },
    log: logLocally,
    onOpened: () => detail(`That link is spent. For another tab: ${offer()}`),
  })
  heading('Open the web console. Each link works once:')
  detail(offer())
  return file
}
