import { once } from 'node:events'
import { connect, createServer, type Socket } from 'node:net'

/** A relay on the server's host that makes a server seem far away. `roundTrip` is in milliseconds, and can be changed at any time. */
export async function relayTo(server: string, host = '127.0.0.1') {
  const sockets = new Set<Socket>()
  const carry = (from: Socket, to: Socket) => {
    const later = (act: () => unknown) => (relay.roundTrip > 0 ? setTimeout(act, relay.roundTrip / 2) : act())
    sockets.add(from)
    from.on('data', (bytes) => later(() => to.write(bytes)))
    from.on('error', () => to.destroy())
    from.on('close', () => sockets.delete(from) && later(() => to.end()))
  }
  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ host, port: Number(new URL(server).port), noDelay: true })
    carry(near, far)
    carry(far, near)
  })
  await once(listener.listen(0, host), 'listening')
  const relay = {
    roundTrip: 0,
    server: `https://${host}:${(listener.address() as { port: number }).port}`,
    close() {
      listener.close()
      for (const socket of sockets) socket.destroy()
    },
  }
  return relay
}

export const FAR = 100
