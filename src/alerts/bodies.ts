// The body of a message, in the form that its receiver shows. Some of the text is a machine's own, and stays text in each.
import { oneLine, redact } from '../lib/text.ts'

/** One thing that an operator should hear of. A program reads the fields, and a person the text. */
export interface Alert {
  /** The grant, node or doctor's check that it is about. */
  subject: string
  text: string
  grant?: string
  node?: string
  join?: string
  /** The step of the script that failed. */
  step?: string
  /** The code of the service's refusal. */
  code?: string
  addresses?: string[]
  /** When it happened. */
  at?: string
}

export interface Message {
  type: string
  timestamp: string
  data: { cluster: string; alerts: Alert[]; omitted: number }
}

export const MOST_ALERTS = 200
const MOST_LINES = 20
const DISCORD_LIMIT = 2000

export function messageOf(type: string, timestamp: string, cluster: string, all: Alert[]): Message {
  const alerts = all.slice(0, MOST_ALERTS).map((one) => ({ ...one, text: redact(oneLine(one.text)).slice(0, 500) }))
  return { type, timestamp, data: { cluster, alerts, omitted: all.length - alerts.length } }
}

function linesOf({ data: { cluster, alerts, omitted } }: Message, most = MOST_LINES): string[] {
  const shown = alerts.slice(0, most).map(({ text }) => text)
  const more = alerts.length + omitted - shown.length
  return [`kubejoin, cluster ${cluster}:`, ...shown, ...(more > 0 ? [`And ${more} more. See: kubejoin status`] : [])]
}

/** Slack shows `text`, and ignores the rest. It would read <...> as a link or a mention. */
const forProgramsAndSlack = (message: Message) => ({
  ...message,
  text: linesOf(message).join('\n').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
  mrkdwn: false,
  unfurl_links: false,
})

/** Discord reads no Markdown in a code block, and refuses a message that is too long. */
function forDiscord(message: Message) {
  const block = (most: number) => `\`\`\`\n${linesOf(message, most).join('\n').replaceAll('`', "'")}\n\`\`\``
  let most = MOST_LINES
  while (most > 1 && block(most).length > DISCORD_LIMIT) most--
  return { content: block(most), allowed_mentions: { parse: [] } }
}

/** A Teams workflow shows only an Adaptive Card. Unlike a TextBlock, a TextRun is not Markdown. */
function forTeams(message: Message) {
  const body = linesOf(message).map((text) => ({ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text }] }))
  const content = { type: 'AdaptiveCard', version: '1.2', body }
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] }
}

/** Where to post a message, and what. The address tells which receiver it is. */
export function requestFor(address: string, message: Message): { url: string; body: object } {
  const url = new URL(address)
  if (/(^|\.)discord(app)?\.com$/.test(url.hostname)) {
    // Discord's imitation of Slack cannot turn mentions off.
    url.pathname = url.pathname.replace(/\/slack\/?$/, '')
    return { url: url.href, body: forDiscord(message) }
  }
  const isTeams = /\.(api\.powerplatform\.com|webhook\.office\.com)$/.test(url.hostname)
  return { url: address, body: isTeams ? forTeams(message) : forProgramsAndSlack(message) }
}
