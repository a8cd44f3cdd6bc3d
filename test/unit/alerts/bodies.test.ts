import { expect, test } from 'vitest'
import { messageOf, requestFor } from '../../../src/alerts/bodies.ts'

const text = `@everyone <!channel> [click](https://example.com) \`\`\` ${'x'.repeat(400)}`
const message = messageOf('join.failed', '2030-01-01T00:00:00Z', 'prod', Array(30).fill({ subject: 'a', text }))

test.each(['', '/slack'])('Discord gets one code block that fits, and that mentions nobody (%j)', (ending) => {
  const { url, body } = requestFor(`https://discord.com/api/webhooks/1/token${ending}?thread_id=2`, message)
  expect(url).toBe('https://discord.com/api/webhooks/1/token?thread_id=2')
  expect(body).toEqual({
    content: expect.stringMatching(/^```\n[^`]*And \d+ more[^`]*\n```$/),
    allowed_mentions: { parse: [] },
  })
  expect(body.content.length).toBeLessThanOrEqual(2000)
})

test('a Teams workflow gets an Adaptive Card whose text is not Markdown', () => {
  const { body } = requestFor('https://a1.b2.environment.api.powerplatform.com/powerautomate/x', message)
  const [{ contentType, content }] = body.attachments
  expect([body.type, contentType]).toEqual(['message', 'application/vnd.microsoft.card.adaptive'])
  expect(content.body[1]).toEqual({ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text }] })
})

test.each(['hooks.slack.com', 'notdiscord.com'])('%s gets every alert as data, and 20 as escaped text', (host) => {
  const { body } = requestFor(`https://${host}/x`, message)
  expect(body.data.alerts).toHaveLength(30)
  expect(body.text).toMatch(/&lt;!channel&gt;.*And 10 more/s)
})
