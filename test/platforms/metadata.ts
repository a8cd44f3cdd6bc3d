import { startMock } from './mock.ts'

const SESSION = 'AQAEAMockSessionToken_-=='

const ec2Metadata = ({ region, role, credentials }) => ({
  'placement/region': region,
  'placement/availability-zone': `${region}a`,
  'iam/security-credentials/': role,
  [`iam/security-credentials/${role}`]: `{
  "Code" : "Success",
  "LastUpdated" : "2030-01-01T09:00:00Z",
  "Type" : "AWS-HMAC",
  "AccessKeyId" : "${credentials.accessKeyId}",
  "SecretAccessKey" : "${credentials.secretAccessKey}",
  "Token" : "${credentials.sessionToken}",
  "Expiration" : "2030-01-01T15:00:00Z"
}`,
})

/** The metadata services of the three clouds, as strict about methods and headers as theirs. */
export const startMetadata = (address: string, { aws, instance, gcp, attest }: any) =>
  startMock(async ({ request: { method, headers }, url: { pathname, searchParams: query }, answer }) => {
    if (instance && pathname.startsWith('/latest/meta-data/')) {
      const found = ec2Metadata(instance)[pathname.slice('/latest/meta-data/'.length)]
      return headers['x-aws-ec2-metadata-token'] === SESSION ? answer(found ? 200 : 404, found) : answer(401)
    }
    switch (`${method} ${pathname}`) {
      case 'PUT /latest/api/token':
        return headers['x-aws-ec2-metadata-token-ttl-seconds'] ? answer(200, SESSION) : answer(400)
      case 'GET /latest/dynamic/instance-identity/document':
        return headers['x-aws-ec2-metadata-token'] === SESSION ? answer(200, aws.document) : answer(401)
      case 'GET /latest/dynamic/instance-identity/signature':
        if (headers['x-aws-ec2-metadata-token'] !== SESSION) return answer(401)
        return answer(200, aws.signature.replace(/.{76}/g, '$&\n'))
      case 'GET /computeMetadata/v1/instance/service-accounts/default/identity':
        if (headers['metadata-flavor'] !== 'Google' || query.get('format') !== 'full') return answer(403)
        return answer(200, await gcp(query.get('audience')))
      case 'GET /metadata/attested/document':
        if (headers.metadata !== 'true' || !query.has('api-version') || !/^\d{10}$/.test(query.get('nonce')))
          return answer(400)
        return answer(200, { encoding: 'pkcs7', signature: await attest(query.get('nonce')) })
      default:
        return answer(404)
    }
  }, address)
