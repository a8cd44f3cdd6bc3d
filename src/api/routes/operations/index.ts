import type { Route } from '../../route.ts'
import { incidentRoutes } from './incidents.ts'
import { nodeRoutes } from './nodes.ts'

export const operationRoutes: Route[] = [...nodeRoutes, ...incidentRoutes]
