import { startMock } from './mock.ts'

const SESSION = 'AQAEAMockSessionToken_-=='

/** The metadata services of the three clouds, as strict about methods and headers as theirs. */
export const startMetadata = (address: string, { aws, gcp, azure }: { aws?; gcp?; azure? }) =>
  startMock(async ({ request: { method, headers }, url: { pathname, searchParams: query }, answer }) => {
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
      case 'GET /metadata/identity/oauth2/token':
        if (headers.metadata !== 'true' || !query.has('api-version')) return answer(400)
        return answer(200, {
          access_token: await azure(query.get('resource')),
          expires_in: '86400',
          token_type: 'Bearer',
        })
      default:
        return answer(404)
    }
  }, address)
