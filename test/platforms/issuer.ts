import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { startMock } from './mock.ts'

export const ISSUER = 'https://issuer.example.com'
export const TENANT = '11111111-2222-4333-8444-555555555555'
export const SUBSCRIPTION = 'aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee'

export const seconds = (ahead = 0) => Math.floor(Date.now() / 1000) + ahead

export async function newKey(kid: string | undefined, alg = 'RS256') {
  const { publicKey, privateKey } = await generateKeyPair(alg)
  return {
    jwk: { ...(await exportJWK(publicKey)), kid },
    sign: (claims) =>
      new SignJWT({ iss: ISSUER, iat: seconds(), exp: seconds(600), ...claims })
        .setProtectedHeader({ alg, kid })
        .sign(privateKey),
  }
}

/** An issuer on loopback, whose keys are at every path. */
export async function startIssuer() {
  const key = await newKey('first')
  const keys = [key.jwk]
  return Object.assign(await startMock(({ answer }) => answer(200, { keys })), { keys, sign: key.sign })
}

export const gcpClaims = (name: string, instance = {}) => ({
  iss: 'https://accounts.google.com',
  sub: '104567890123456789012',
  email: 'nodes@my-project.iam.gserviceaccount.com',
  google: {
    compute_engine: {
      project_id: 'my-project',
      zone: 'europe-west1-b',
      instance_id: String(process.hrtime.bigint()),
      instance_name: name,
      ...instance,
    },
  },
})
