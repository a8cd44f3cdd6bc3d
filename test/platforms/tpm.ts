import 'reflect-metadata'
import {
  constants,
  createDecipheriv,
  createHash,
  createHmac,
  generateKeyPairSync,
  privateDecrypt,
  randomBytes,
} from 'node:crypto'
import { BasicConstraintsExtension, X509CertificateGenerator } from '@peculiar/x509'

const EC = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }

/** A TPM maker's CA. `certify` gives an endorsement certificate in DER, with no subject, as real ones have none. */
export async function newTpmMaker(name = 'TPM maker', parent?, isCa = true) {
  const keys = await crypto.subtle.generateKey(EC, true, ['sign', 'verify'])
  const signing = { issuer: `CN=${name}`, signingKey: keys.privateKey, signingAlgorithm: EC }
  const ca = await X509CertificateGenerator.create({
    ...(parent?.signing ?? signing),
    subject: `CN=${name}`,
    publicKey: keys.publicKey,
    extensions: [new BasicConstraintsExtension(isCa, undefined, true)],
  })
  const certify = async (spki: Buffer) =>
    Buffer.from((await X509CertificateGenerator.create({ ...signing, publicKey: new Uint8Array(spki) })).rawData)
  return { pem: ca.toString('pem'), der: Buffer.from(ca.rawData), signing, certify }
}

/** TPM2_ActivateCredential in software. test/machine/proofs/tpm.test.ts opens the same challenges with swtpm. */
export function softwareTpm() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
  const spki = publicKey.export({ type: 'spki', format: 'der' })
  const name = Buffer.concat([Buffer.of(0, 0x0b), randomBytes(32)])

  function activate(file: Buffer): Buffer {
    const end = 10 + file.readUInt16BE(8)
    const oaep = { padding: constants.RSA_PKCS1_OAEP_PADDING, oaepHash: 'sha256', oaepLabel: Buffer.from('IDENTITY\0') }
    const seed = privateDecrypt({ key: privateKey, ...oaep }, file.subarray(end + 2))
    const context = Buffer.concat([Buffer.of(0, 0, 0, 1), Buffer.from('STORAGE\0'), name, Buffer.of(0, 0, 0, 128)])
    const key = createHmac('sha256', seed).update(context).digest().subarray(0, 16)
    return createDecipheriv('aes-128-cfb', key, Buffer.alloc(16)).update(file.subarray(44, end)).subarray(2)
  }

  /** `ask` posts an opening for a challenge. The proof may offer another key than the one that opened the challenge. */
  async function prove(ask, { certificate = Buffer.alloc(0), offered = spki } = {}) {
    const { time, challenge } = await ask(`${spki.toString('base64')}.${name.toString('base64')}`)
    const parts = [offered, activate(Buffer.from(challenge, 'base64')), certificate]
    return [time, ...parts.map((part) => part.toString('base64'))].join('.')
  }

  return { spki, key: `sha256:${createHash('sha256').update(spki).digest('hex')}`, prove }
}
