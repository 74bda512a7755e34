import { python } from './products/python.js';
import { ONE_REPLICA } from './support/deployments.js';
import { describeHost } from './support/scenarios.js';

describeHost('FastMCP', python('fastmcp'), { acceptsForms: true, deployments: [ONE_REPLICA], outageSeconds: 0 });
