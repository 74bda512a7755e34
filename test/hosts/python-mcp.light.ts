import { python } from './products/python.js';
import { TWO_REPLICAS } from './support/deployments.js';
import { describeHost } from './support/scenarios.js';

describeHost("Python's mcp", python('mcp'), { acceptsForms: true, deployments: [TWO_REPLICAS], outageSeconds: 0 });
