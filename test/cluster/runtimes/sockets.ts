// Requests that no HTTP client would send: unfinished, or other than they declare.
import { once } from 'node:events'
import { connect } from 'node:net'
import { onTestFinished } from 'vitest'

/** Sends a request's head. `answer` is all that the server said, once the connection has closed. */
export function rawRequest(url, line, headers, { finished = true } = {}) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1')
  onTestFinished(() => void socket.destroy())
  socket.write([`${line} HTTP/1.1`, 'host: kubejoin.test', ...headers, finished ? '\r\n' : ''].join('\r\n'))
  let said = ''
  // A server that hangs up on unread input resets the connection.
  socket.on('data', (data) => (said += data)).on('error', () => {})
  return { socket, answer: new Promise((done) => socket.on('close', () => done(said))) }
}

/** A join request that stops before its last byte, once the server has taken it up. */
export async function halfSentJoin(url, pass, nodeName) {
  const body = JSON.stringify({ nodeName, machineKey: 'a'.repeat(64) })
  const headers = [`authorization: Bearer ${pass}`, `content-length: ${body.length}`, 'expect: 100-continue']
  const { socket, answer } = rawRequest(url, 'POST /v1/joins', headers)
  socket.write(body.slice(0, -1))
  await once(socket, 'data')
  return { socket, answer, finish: () => socket.write(body.slice(-1)) }
}
