import { createServer } from 'node:http'

/** A mock platform's listener. A test can see its requests, and set `instead` to answer them some other way. */
export async function startMock(handle, address = '127.0.0.1') {
  const server = createServer((request, response) => {
    mock.asked.push(`${request.method} ${request.url}`)
    const answer = (status: number, body: unknown = '') =>
      response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body))
    ;(mock.instead ?? handle)({ request, response, answer, url: new URL(request.url, mock.url) })
  })
  await new Promise((listening) => server.listen(0, address, listening))
  const mock = {
    url: `http://${address}:${(server.address() as any).port}`,
    asked: [] as string[],
    instead: undefined as any,
    stop: () => void server.close().closeAllConnections(),
  }
  return mock
}
