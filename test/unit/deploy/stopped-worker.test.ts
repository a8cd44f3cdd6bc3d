import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { parseAnswer } from '../../../src/api/client.ts'
import { waitUntilReady } from '../../../src/deploy/ready.ts'

test.each([
  ['error code: 1102', /1102.*paid plan/],
  ['<h1><span class="cf-error-code">1102</span></h1>', /1102.*paid plan/],
  ['upstream 1102 is down', /HTTP 503/],
])('the command and deploy say why the answer is %j', async (text, cause) => {
  expect(() => parseAnswer({ status: 503, text })).toThrow(cause)
  const edge = createServer((_, response) => response.writeHead(503).end(text))
  await once(edge.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void edge.close().closeAllConnections())
  const url = `http://127.0.0.1:${(edge.address() as any).port}`
  await expect(waitUntilReady({ url, credentials: ['a'] }, 0, '')).rejects.toThrow(cause)
})
