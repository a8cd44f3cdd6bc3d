import type { Route } from '../route.ts'
import { grantRoutes } from './grants.ts'
import { joinRoutes } from './joins.ts'
import { machineRoutes } from './machines.ts'
import { operationRoutes } from './operations/index.ts'
import { passRoutes } from './passes.ts'
import { provisionerRoutes } from './provisioners/index.ts'
import { serviceRoutes } from './service.ts'
import { tokenRoutes } from './tokens.ts'

export const ROUTES: Route[] = [
  ...machineRoutes,
  ...provisionerRoutes,
  ...grantRoutes,
  ...passRoutes,
  ...joinRoutes,
  ...tokenRoutes,
  ...operationRoutes,
  ...serviceRoutes(() => ROUTES),
]
