import type { Route } from '../route.ts'
import { checkRoute } from './checks.ts'
import { clusterRoutes } from './clusters.ts'
import { consoleRoutes } from './console.ts'
import { doctorRoute } from './doctor.ts'
import { formRoutes } from './forms.ts'
import { grantRoutes } from './grants.ts'
import { incidentRoutes } from './incidents.ts'
import { inventoryRoutes } from './inventory.ts'
import { joinRoutes } from './joins.ts'
import { machineRoutes } from './machines.ts'
import { nodeRoutes } from './nodes.ts'
import { ownNodeRoute } from './own-node.ts'
import { passRoutes } from './passes.ts'
import { seedRoutes } from './seeds.ts'
import { serviceRoutes, sweepRoute } from './service.ts'
import { tokenRoutes } from './tokens.ts'
import { updateRoutes } from './updates.ts'
import { webhookRoute } from './webhook.ts'

export const ROUTES = [
  ...machineRoutes,
  checkRoute,
  ownNodeRoute,
  ...updateRoutes,
  ...seedRoutes,
  ...grantRoutes,
  ...passRoutes,
  ...inventoryRoutes,
  ...formRoutes,
  ...joinRoutes,
  ...tokenRoutes,
  ...nodeRoutes,
  ...clusterRoutes((): Route[] => ROUTES),
  ...incidentRoutes,
  doctorRoute,
  sweepRoute,
  webhookRoute,
  ...consoleRoutes((): Route[] => ROUTES),
  ...serviceRoutes((): Route[] => ROUTES),
]
