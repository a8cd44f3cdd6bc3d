import { Inspect, RotateKeys, Sweep, TestWebhook } from '../dialogs/cluster.tsx'
import { Opener } from '../parts/dialog.tsx'
import { type Session, useConsole } from '../session.ts'

const OPERATIONS = [
  ['inspect', 'Inspect', Inspect, 'Leaked user-data', 'Find out what it is worth, and who has used it.'],
  [
    'rotateKeys',
    'Rotate the key',
    RotateKeys,
    'The signing key',
    'Make a new one. Existing user-data can go on working.',
  ],
  [
    'sweep',
    'Sweep now',
    Sweep,
    'Tidying up',
    'End abandoned joins and drop old records, without waiting for the timer.',
  ],
  ['testWebhook', 'Test the webhook', TestWebhook, 'Alerts', 'See that a message gets through.'],
] as const

export const mayOperate = ({ may }: Session) => OPERATIONS.some(([id]) => may(id))

export function Operations() {
  const { may } = useConsole()
  return (
    <div class="card">
      <ul class="list">
        {OPERATIONS.filter(([id]) => may(id)).map(([id, button, Dialog, subject, purpose]) => (
          <li key={id}>
            <div>
              <strong>{subject}</strong>
              <small>{purpose}</small>
            </div>
            <Opener needs={[id]} dialog={<Dialog />}>
              {button}
            </Opener>
          </li>
        ))}
      </ul>
    </div>
  )
}
