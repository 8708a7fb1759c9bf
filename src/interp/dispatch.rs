//! Runs entry points: starts their invocations, and gathers their outputs.

use super::{
    Leeway,
    cell::{Cell, Taint},
    entries::EntryName,
    inputs::Inputs,
    interface::Port,
    limits::{Allowance, Fuel, MAX_TOTAL_CELLS},
    machine::{Invocation, Machine, State, Watcher},
    memory::{Memory, Races},
    outputs::{Outputs, Stage},
    program::Program,
    region::Region,
    seating::Seating,
    team::Host,
    verdict::{Fault, NoVerdict},
};
use crate::ir::EntryPoint;
use spirv::ExecutionModel;

/// All that a run is given besides its program.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub inputs: &'a Inputs,
    pub leeway: Leeway,
    pub allowance: Allowance,
    /// Whether an index out of bounds makes a load give zeros and a store do nothing.
    pub reads_zero: bool,
}

impl<'a> Setting<'a> {
    /// With the interpreter's own choices, and all the fuel that a run can have.
    pub fn on(inputs: &'a Inputs) -> Self {
        Setting { inputs, leeway: Leeway::Shared, allowance: Allowance::FULL, reads_zero: false }
    }

    /// Out of fuel after about so many instructions.
    pub fn within(self, steps: usize) -> Self {
        Setting { allowance: Allowance { steps, ..self.allowance }, ..self }
    }
}

impl Program<'_> {
    /// Runs every compute, vertex and fragment entry point, each from fresh memory.
    pub fn run(&self, setting: Setting<'_>) -> Result<Outputs, NoVerdict> {
        self.run_watched(setting, &mut Watcher::Nobody)
    }

    pub(super) fn run_watched(
        &self,
        setting: Setting<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<Outputs, NoVerdict> {
        use ExecutionModel::{Fragment, GLCompute, Vertex};
        let tank = Fuel::for_steps(setting.allowance.steps);
        let (mut outputs, mut fuel) = (Outputs::default(), tank);
        for entry in self.module.entry_points() {
            let has_failed = matches!(watcher, Watcher::Facts(checks) if checks.broken.is_some());
            if matches!(entry.model(), Some(GLCompute | Vertex | Fragment)) && !has_failed {
                let dispatch = Dispatch::new(self, setting, entry);
                let mut dispatch = dispatch.map_err(|fault| fault.at(entry.inst()))?;
                dispatch.run(watcher, &mut fuel)?;
                outputs.stages.append(&mut dispatch.stages);
                outputs.longest = outputs.longest.max(dispatch.longest);
            }
        }
        match outputs.stages.is_empty() {
            true => Err(Fault::Unsupported("no compute, vertex or fragment entry point").into()),
            false => Ok(Outputs { steps: fuel.steps_since(tank), ..outputs }),
        }
    }
}

/// One entry point, ready to run.
struct Dispatch<'a, 'm> {
    program: &'a Program<'m>,
    setting: Setting<'a>,
    entry: EntryPoint<'m>,
    first_step: u32,
    ports: Vec<Port>,
    seating: Seating<'a>,
    /// The cells of invocations that have ended, which serve again.
    spare: Vec<Vec<Cell>>,
    /// How many invocations have cells.
    running: usize,
    /// One for each pixel of the frame, or else one.
    stages: Vec<Stage>,
    /// The most instructions that one invocation has run.
    longest: usize,
}

impl<'a, 'm> Dispatch<'a, 'm> {
    fn new(
        program: &'a Program<'m>,
        setting: Setting<'a>,
        entry: EntryPoint<'m>,
    ) -> Result<Self, Fault> {
        let seating = Seating::new(program, entry, setting.inputs, setting.leeway)?;
        let first_step = program.globals.slot(entry.inst().id_at(1))?.at;
        let ports = program.globals.interface.ports(entry);
        let (spare, running, stages, longest) = Default::default();
        Ok(Dispatch {
            program,
            setting,
            entry,
            first_step,
            ports,
            seating,
            spare,
            running,
            stages,
            longest,
        })
    }

    fn run(&mut self, watcher: &mut Watcher<'_>, fuel: &mut Fuel) -> Result<(), NoVerdict> {
        let Setting { inputs, leeway, allowance, reads_zero } = self.setting;
        let mut races = Races::new(self.seating.is_shared());
        // A run that finds races is repeated with their taint. The second looks for none, so it is
        // last.
        loop {
            let mut memory = Memory::new(&self.program.globals, inputs, races, *fuel)?;
            memory.reads_zero = reads_zero;
            // A device may shade a vertex more than once.
            let may_repeat = self.setting.leeway == Leeway::Any
                && self.entry.model() == Some(ExecutionModel::Vertex);
            memory.read_cells = may_repeat.then(Default::default);
            match watcher {
                Watcher::Facts(checks) => checks.broken = None,
                Watcher::Trace(trace) => memory.reads = Some(std::mem::take(&mut trace.reads)),
                Watcher::Nobody => {}
            }
            let (program, has_slopes, max_laps) =
                (self.program, inputs.has_slopes(), allowance.laps);
            let (value, has_maintenance8) = (Vec::new(), inputs.maintenance8);
            let mut machine = Machine {
                program,
                memory,
                watcher,
                leeway,
                has_slopes,
                has_maintenance8,
                max_laps,
                value,
            };
            let ran = self.run_groups(&mut machine);
            let Machine { mut memory, watcher, .. } = machine;
            if let (Watcher::Trace(trace), Some(reads)) = (&mut *watcher, memory.reads.take()) {
                trace.reads = reads;
            }
            // A run that is too long would only be so again.
            if matches!(ran, Err(NoVerdict::OutOfFuel(_))) {
                return ran;
            }
            match std::mem::take(&mut memory.races).for_second_run(&mut memory.fuel)? {
                Some(informed) => races = informed,
                None => {
                    *fuel = memory.fuel;
                    return ran.map(|()| self.add_resources(&memory));
                }
            }
        }
    }

    fn run_groups(&mut self, machine: &mut Machine<'_, '_, '_>) -> Result<(), NoVerdict> {
        let names = EntryName::of_each_pixel(self.entry, self.setting.inputs);
        self.stages = names.map(|entry| Stage { entry, ..Stage::default() }).collect();
        let mut members = Vec::new();
        for group in 0..self.seating.groups() {
            machine.memory.start_workgroup()?;
            members.clear();
            members.extend(self.seating.members(group));
            self.running = 0;
            machine.run_group(&mut members, self.seating.formation, self)?;
        }
        Ok(())
    }

    /// The buffers and images go with the first stage.
    fn add_resources(&mut self, memory: &Memory<'_>) {
        let globals = &self.program.globals;
        for (place, contents) in memory.writable() {
            let region = match globals.interface.storage_image(place) {
                Some(image) => Region::packed(contents, 4, image.level(0).collect()),
                None => {
                    let before = self.setting.inputs.words(place).unwrap_or_default().to_vec();
                    Region::packed(contents, globals.shapes.granule, before)
                }
            };
            self.stages[0].regions.insert(place, region);
        }
        let depends_on_repeats = memory.changes > 0 && memory.has_read_what_it_stores();
        let steering = memory.steering | Taint::INEXACT.when(depends_on_repeats);
        self.stages.iter_mut().for_each(|stage| stage.steering = steering);
    }
}

impl Host for Dispatch<'_, '_> {
    fn start(
        &mut self,
        it: &mut Invocation,
        machine: &mut Machine<'_, '_, '_>,
    ) -> Result<(), Fault> {
        let (initial, spare) = (&self.program.globals.cells, self.spare.pop());
        self.running += 1;
        if self.running * self.program.cells > MAX_TOTAL_CELLS {
            return Err(Fault::TooLarge("the invocations at a barrier"));
        }
        machine.memory.fuel.step(if spare.is_some() {
            initial.len()
        } else {
            self.program.cells
        })?;
        // Other cells are written before they are read, so stale ones do no harm.
        it.cells = spare.unwrap_or_else(|| vec![Cell::UNDEFINED; self.program.cells]);
        it.cells[..initial.len()].copy_from_slice(initial);
        for port in self.ports.iter().filter(|port| !port.is_output) {
            it.cells[port.cell as usize] = self.seating.input(port, it);
        }
        // A compiler may initialise these cells in a loop, so they count towards the laps it is
        // allowed.
        it.steps = (initial.len() + self.program.globals.workgroup.len()) / 8;
        (it.next.step, it.state) = (self.first_step, State::Ready);
        Ok(())
    }

    fn retire(&mut self, it: &mut Invocation) {
        self.running -= 1;
        self.longest = self.longest.max(it.steps);
        if !it.seat.is_helper {
            let [x, y] = it.seat.offset.map(|offset| offset as usize);
            let stage = &mut self.stages[x + y * self.setting.inputs.frame()[0] as usize];
            let is_fragment = self.entry.model() == Some(ExecutionModel::Fragment);
            stage.discarded = is_fragment.then_some(it.agent.is_muted);
            for port in self.ports.iter().filter(|port| port.is_output && !it.agent.is_muted) {
                let cell = it.cells[port.cell as usize];
                if !cell.taint.contains(Taint::UNWRITTEN) {
                    stage.regions.entry(port.place).or_default().set(port, cell);
                }
            }
        }
        self.spare.push(std::mem::take(&mut it.cells));
    }
}
