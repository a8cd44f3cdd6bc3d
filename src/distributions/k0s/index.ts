import { bootstrapTokens } from '../../cluster/bootstrap-tokens.ts'
import { versionMarked } from '../evidence.ts'
import { saveCommand } from '../paste.ts'
import type { Distribution } from '../types.ts'
import { k0sControllers } from './controller/index.ts'
import { k0sWorker } from './worker.ts'

const TOKEN_FILE = '/etc/k0s/join-token'

export const k0s: Distribution = {
  name: 'k0s',
  detect: versionMarked('k0s'),
  software: [k0sWorker],
  tokens: bootstrapTokens,
  controlPlane: k0sControllers,
  approvesEveryToken: true,
  classic: {
    groups: [],
    signing: false,
    command: ({ token }) =>
      `${saveCommand(TOKEN_FILE, token)} && k0s install worker --token-file ${TOKEN_FILE} && k0s start`,
  },
}
